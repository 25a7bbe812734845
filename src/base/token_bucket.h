#pragma once

#include <algorithm>

#include "core/clock.h"

namespace leasekeeper {

// Allows `burst` at once, and then one in each `interval`.
class TokenBucket {
 public:
  TokenBucket(int burst, Duration interval) : burst_(burst), interval_(interval) {}

  Time next_token() const { return full_at_ - (burst_ - 1) * interval_; }
  void take(Time now) { full_at_ = std::max(full_at_, now) + interval_; }
  void refill() { full_at_ = long_ago; }

 private:
  int burst_;
  Duration interval_;
  Time full_at_ = long_ago;
};

}  // namespace leasekeeper
