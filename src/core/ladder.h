#pragma once

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// What follows a failure: a restart after a back-off, then giving way to another replica, then eviction.
class Ladder {
 public:
  explicit Ladder(const Settings& settings) : settings_(settings) {}

  // Counts a crash or a stuck controller. False: the restarts have run out, and the replica must yield.
  bool on_failure(Step& step, bool api_works);
  void on_healthy_run() { in_a_row_ = failures_ = yields_ = 0; }

  Duration back_off() const;
  bool wants_eviction() const { return settings_.evict_when_stuck && yields_ >= 2; }
  int in_a_row() const { return in_a_row_; }

 private:
  const Settings& settings_;
  int in_a_row_ = 0;  // since the last yield
  int failures_ = 0;  // since the last healthy run
  int yields_ = 0;
};

}  // namespace leasekeeper
