#pragma once

#include <string>
#include <vector>

namespace leasekeeper::process {

// The wrapper form's shim is given its connection as this descriptor.
inline constexpr int keeper_descriptor = 3;

// 0 if the command looks runnable. Otherwise it logs the cause, and returns the exit code that a shell would.
int check_command(const std::vector<std::string>& command);

// Runs the controller as the keeper orders, and returns the exit code. With no `share` folder the keeper is
// the parent process, and there will never be another.
int run_shim(const std::vector<std::string>& command, const std::string& share);

}  // namespace leasekeeper::process
