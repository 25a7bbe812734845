#pragma once

#include <doctest/doctest.h>

#include "cli/commands.h"
#include "cli/inject.h"
#include "support/files.h"
#include "support/process.h"

namespace leasekeeper::support {

inline std::string sample(const std::string& name) {
  auto text = contents("tests/inject/manifests/" + name + ".yaml");
  REQUIRE_FALSE(text.empty());
  return text;
}

// With the first `from` replaced.
inline std::string edited(std::string text, const std::string& from, const std::string& to) {
  const auto at = text.find(from);
  REQUIRE_MESSAGE(at != std::string::npos, from);
  return text.replace(at, from.size(), to);
}

// What `leasekeeper inject FLAGS` makes of the input.
inline inject::Result transform(const std::string& input, const Words& flags = {}) {
  const cli::Arguments arguments(cli::inject_command().flags, flags, cli::Arguments::Variables::ignore);
  return inject::transform(input, cli::read_inject_request(arguments));
}

inline std::string removed(const std::string& input) { return transform(input, {"--remove"}).text; }

inline void check_refused(const std::string& input, const Words& flags, const char* message) {
  CHECK_THROWS_WITH_AS(transform(input, flags), doctest::Contains(message), inject::Error);
}

}  // namespace leasekeeper::support
