#pragma once

#include "yaml/error.h"

namespace leasekeeper::inject {

using yaml::Error;

// A sound manifest that would need a guess, or settings that would be unsafe. The message has the remedy.
struct Refusal : Error {
  explicit Refusal(const std::string& message) : Error(0, message) {}
};

}  // namespace leasekeeper::inject
