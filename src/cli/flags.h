#pragma once

#include <initializer_list>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.h"

namespace leasekeeper::cli {

// Exits with 2. The message names the flag, its value and the remedy. Other exceptions exit with 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Flag {
  std::string name;
  std::string value_name;  // empty for a switch; "a|b" also lists the only choices
  std::string default_value;
  std::string help;
  char letter = 0;
  bool repeatable = false;
};
using Flags = std::vector<Flag>;

// A command line, read against a table of flags. A flag beats its variable, and that beats the default.
// An empty variable counts as not set, and a repeatable flag's variable has one value a line.
class Arguments {
 public:
  enum class Variables { read, ignore };
  Arguments(const Flags& flags, const std::vector<std::string>& words, Variables variables = Variables::read);

  bool given(const std::string& flag) const;
  const std::string& text(const std::string& flag) const;
  const std::vector<std::string>& list(const std::string& flag) const;
  bool is_on(const std::string& flag) const;
  Duration duration(const std::string& flag) const;
  int count(const std::string& flag) const;

  [[noreturn]] void reject(const std::string& flag, std::string_view remedy) const;

  const std::vector<std::string>& operands() const { return operands_; }  // words that are not flags
  const std::vector<std::string>& command() const { return command_; }    // words after "--"

 private:
  struct Value {
    std::vector<std::string> given;
    std::string default_value;
    std::string source;  // as the user wrote it: the flag or the variable
  };

  std::map<std::string, Value> values_;
  std::vector<std::string> operands_;
  std::vector<std::string> command_;
};

std::string flags_help(const std::string& usage, const std::string& summary, const Flags& flags);

}  // namespace leasekeeper::cli
