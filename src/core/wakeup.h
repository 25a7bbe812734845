#pragma once

#include <algorithm>
#include <utility>

#include "core/clock.h"

namespace leasekeeper {

// The core's one timer. After every event the core looks at its whole state again and says anew when it next
// has something to do, so no timer is ever cancelled.
//
// A condition that is short-circuited before due_or_wake() loses nothing: it is looked at again when the part
// that cut it short changes. What can lose a wake-up is comparing with `now` directly. The simulation checks
// for that, by sending a Tick just before the time that was asked for and failing if the core acts on it.
class Wakeup {
 public:
  void begin(Time time) {
    now = time;
    next_ = never;
  }

  void wake_at(Time time) {
    if (time > now) next_ = std::min(next_, time);
  }

  // Whether `time` has come. If it has not, the core is woken then.
  [[nodiscard]] bool due_or_wake(Time time) {
    wake_at(time);
    return time <= now;
  }

  // Gives the first wake-up that `part` asks for, and leaves it to the caller to ask for that.
  Time take_wake_of(const auto& part) {
    const Time others = std::exchange(next_, never);
    part();
    return std::exchange(next_, others);
  }

  Time next() const { return next_; }

  Time now;

 private:
  Time next_ = never;
};

}  // namespace leasekeeper
