#pragma once

#include "core/settings.h"
#include "core/wakeup.h"

namespace leasekeeper {

// Where the controller is in its cycle of renewals. client-go starts each round with a fresh timeout, so a
// pause between two rounds is harmless, and one inside a round ends in "leader election lost". A round that
// is answered locally takes a moment, and the next comes one period after it. Pauses go in the middle third.
class RenewalRounds {
 public:
  explicit RenewalRounds(const Timings& timings) : timings_(timings) {}

  void on_renewal(Wakeup& step) {
    const Time now = step.now;
    // client-go renews at once after acquiring, which is no period, and nor is what spans a pause.
    if (paused_at_ < last_ && now - last_ > 50ms) period_ = now - last_;
    last_ = now;
    step.wake_at(now + period() / 3);
  }
  void on_paused(Time now) { paused_at_ = now; }

  // The deadline, or an earlier moment between two rounds if the next such moment would be too late.
  Time stop_time(Time deadline) const {
    return deadline >= last_ + period() * 4 / 3 ? deadline : std::min(deadline, last_ + period() * 2 / 3);
  }

  // For a pause that can wait. A controller that has stopped renewing has no round to disturb.
  bool between_rounds(Wakeup& step) const {
    if (step.due_or_wake(std::max(last_, paused_at_) + 2 * period())) return true;
    return step.due_or_wake(last_ + period() / 3) && step.now < last_ + period() * 2 / 3;
  }

 private:
  Duration period() const {
    return std::min(period_.value_or(timings_.retry_period), timings_.renew_deadline);
  }

  const Timings& timings_;
  std::optional<Duration> period_;
  Time last_ = long_ago;
  Time paused_at_ = long_ago;  // the last time that it was seen paused, or with no term
};

}  // namespace leasekeeper
