#pragma once

#include <stdexcept>
#include <string>

namespace leasekeeper::inject {

// A manifest that cannot be read, or is past a limit.
struct Error : std::runtime_error {
  Error(int line, const std::string& message) : std::runtime_error(message), line(line) {}
  int line;  // in the whole input, from 1; 0 when no line is to blame
};

// A sound manifest that would need a guess, or settings that would be unsafe. The message has the remedy.
struct Refusal : Error {
  explicit Refusal(const std::string& message) : Error(0, message) {}
};

}  // namespace leasekeeper::inject
