#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "yaml/node.h"

namespace leasekeeper::inject {

using yaml::Node;

// Whether the word is this flag, with one dash or two, alone or with "=value". `flag` may have a value too.
bool is_flag(std::string_view word, std::string_view flag);

// A container's command and args, read as Go's flag packages do: the last use of a flag wins.
class CommandLine {
 public:
  explicit CommandLine(const Node& container);

  bool has(std::string_view flag) const;
  bool is_on(std::string_view flag) const;  // given, and neither false nor empty

  // As written, with any $(VARIABLE) in it.
  std::optional<std::string> value(std::string_view flag) const;

  // Its arguments and variables whose names match the pattern in any case, for settings that go by many
  // names.
  struct Setting {
    std::string name;
    std::string value;  // of a switch: "true"

    bool is_off() const;
  };
  std::vector<Setting> settings_like(const std::string& pattern) const;
  bool has_on(const std::string& pattern) const;

  // Those of the usual switches for leader election that it has, and whether the first is on.
  std::vector<std::string> election_switches() const;
  std::optional<bool> election_switch() const;

  // Whether a shell starts the controller, so that its flags are out of reach.
  bool has_script() const;

 private:
  std::vector<std::string>::const_reverse_iterator last(std::string_view flag) const;

  std::vector<std::string> words_;
  const Node& variables_;
};

}  // namespace leasekeeper::inject
