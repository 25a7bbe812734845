#pragma once

#include <stdexcept>
#include <string>

namespace leasekeeper::yaml {

// Input that cannot be read, or is past a limit.
struct Error : std::runtime_error {
  Error(int line, const std::string& message) : std::runtime_error(message), line(line) {}
  int line;  // in the whole input, from 1; 0 when no line is to blame
};

}  // namespace leasekeeper::yaml
