#pragma once

#include <stdexcept>
#include <string>

namespace leasekeeper {

// A bug in leasekeeper. The shim exits on it, which kills the controller; the keeper first has the shim kill
// it.
struct BrokenInvariant : std::logic_error {
  explicit BrokenInvariant(const char* what)
      : std::logic_error(std::string("a bug: it does not hold that ") + what) {}
};

// Checked in every build.
inline void invariant(bool holds, const char* what) {
  if (!holds) throw BrokenInvariant(what);
}

}  // namespace leasekeeper
