#pragma once

#include "core/settings.h"
#include "core/wakeup.h"

namespace leasekeeper {

// Where an elector is in its cycle of renewals. client-go starts each round with a fresh timeout, so a pause
// between two rounds is harmless, and one inside a round ends in "leader election lost". A round that is
// answered locally takes a moment, and the next comes one period after it.
class RenewalRounds {
 public:
  explicit RenewalRounds(const Timings& timings) : timings_(timings) {}

  void on_renewal(Time now) {
    // The period is not measured across a pause, or from the renewal that client-go makes right after
    // acquiring.
    if (paused_at_ < last_ && now - last_ > 50ms) period_ = now - last_;
    last_ = now;
  }
  void on_paused(Time now) { paused_at_ = now; }

  Duration period() const {
    return std::min(period_.value_or(timings_.retry_period), timings_.renew_deadline);
  }
  Time next() const { return last_ + period(); }

  // Whether no round is within `clearance` of now. An elector that has stopped renewing has none to disturb.
  bool is_clear(Wakeup& step, Duration clearance) const {
    if (step.due_or_wake(std::max(last_, paused_at_) + 2 * period())) return true;
    return step.due_or_wake(last_ + clearance) && step.now < next() - clearance;
  }

 private:
  const Timings& timings_;
  std::optional<Duration> period_;
  Time last_ = long_ago;
  Time paused_at_ = long_ago;  // the last time that it was seen paused, or with no term
};

}  // namespace leasekeeper
