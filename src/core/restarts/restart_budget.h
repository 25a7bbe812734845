#pragma once

#include "core/reporting/problem.h"
#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// What follows a failure: a restart after a back-off, then giving way to another replica, then eviction.
class RestartBudget {
 public:
  explicit RestartBudget(const Settings& settings) : settings_(settings) {}

  // Counts a crash or a stuck controller. False: the restarts have run out, and the replica must yield.
  bool on_failure(Step& step, bool api_works);
  void on_healthy_run() { in_a_row_ = failures_ = yields_ = 0; }

  Duration back_off() const;
  bool wants_eviction() const { return settings_.evict_when_stuck && yields_ >= 2; }
  int in_a_row() const { return in_a_row_; }

  // As with the kubelet's back-off, failures are remembered until there has been none for ten minutes.
  int recent_failures(Time now) const { return now < last_failure_ + failure_memory ? recent_failures_ : 0; }
  bool in_crash_loop(Time now) const { return recent_failures(now) >= crash_loop_failures; }
  bool gave_up_recently(Time now) const { return yields_ > 0 && recent_failures(now) > 0; }

  // Records our recent failures for `status` and `doctor`, and removes anybody's that are old.
  void annotate(const Step& step, Annotations& annotations, const std::string& identity) const;

 private:
  const Settings& settings_;
  int in_a_row_ = 0;  // since the last yield
  int failures_ = 0;  // since the last healthy run
  int yields_ = 0;
  int recent_failures_ = 0;
  Time last_failure_ = long_ago;
  std::string last_failure_text_;
};

}  // namespace leasekeeper
