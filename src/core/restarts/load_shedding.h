#pragma once

#include "core/api/pressure.h"

namespace leasekeeper {

// Spares a struggling API server the controller's load.
class LoadShedding {
 public:
  LoadShedding(const Settings& settings, const Pressure& pressure)
      : settings_(settings), pressure_(pressure) {}

  // For --pause-on-pressure. Each pause lasts two Lease durations at most, and ends well before the shim
  // would kill the controller for its length. The controller then runs for at least as long.
  bool wants_pause(Step& step) {
    if (!settings_.pause_on_pressure) return false;
    const bool is_pressed =
        pressure_.level() == PressureLevel::slow || pressure_.level() == PressureLevel::throttled;
    Duration longest = 2 * settings_.timings.lease_duration;
    if (settings_.guard.max_outage > 0s) longest = std::min(longest, settings_.guard.max_outage / 2);

    if (!is_pausing() && is_pressed && step.due_or_wake(pause_again_at_)) pausing_since_ = step.now;
    if (is_pausing() && (!is_pressed || step.due_or_wake(pausing_since_ + longest))) {
      pause_again_at_ = step.now + (step.now - pausing_since_);
      pausing_since_ = never;
    }
    return is_pausing();
  }
  bool is_pausing() const { return pausing_since_ != never; }

  // A controller's first act is to list everything.
  bool holds_start_back(Step& step) {
    const auto limit = settings_.guard.max_outage;
    if (pressure_.level() == PressureLevel::healthy || limit == 0s) return false;
    if (held_back_since_ == never) {
      held_back_since_ = step.now;
      step.decide(Decision::Kind::waiting, "the start is held back, for " + format_duration(limit) +
                                               " at most, while the API server is " +
                                               std::string(name(pressure_.level())));
    }
    return !step.due_or_wake(held_back_since_ + limit);
  }
  void on_start() { held_back_since_ = never; }

 private:
  const Settings& settings_;
  const Pressure& pressure_;
  Time pausing_since_ = never;
  Time pause_again_at_ = long_ago;
  Time held_back_since_ = never;
};

}  // namespace leasekeeper
