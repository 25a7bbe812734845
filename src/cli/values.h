#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "keeper/options.h"

// Readers for the kinds of value that only `run` takes. Each throws UsageError, naming the flag.
namespace leasekeeper::cli {

int read_signal(const Arguments& arguments, const std::string& flag);  // 0 if the flag is empty
std::string read_url(const Arguments& arguments, const std::string& flag);
std::vector<std::string> read_words(const Arguments& arguments, const std::string& flag);
std::vector<std::string> read_patterns(const Arguments& arguments, const std::string& flag);
LeaseName read_qualified_lease(const Arguments& arguments, const std::string& flag);
keeper::ListenAddress read_address(const Arguments& arguments, const std::string& flag);

}  // namespace leasekeeper::cli
