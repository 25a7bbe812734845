#pragma once

#include "core/wakeup.h"

namespace leasekeeper {

// Measures the time that can be held against a controller.
class Stopwatch {
 public:
  // When a piece of evidence began, by the clock and by this stopwatch.
  struct Mark {
    Time time = long_ago;
    Duration reading{};
  };

  void run(Time now, bool runs) {
    counted_ = reading(now);
    running_since_ = runs ? now : never;
  }

  // What was counted so far no longer counts, for any mark.
  void start_over(Time now) { counts_from_ = reading(now); }

  Mark mark(Time now) const { return {now, reading(now)}; }

  // Whether `span` has been counted since the mark. If it has not, the core is woken then.
  [[nodiscard]] bool has_run(Wakeup& step, const Mark& mark, Duration span) const {
    const Duration left = std::max(mark.reading, counts_from_) + span - reading(step.now);
    return left <= 0s || (running_since_ != never && step.due_or_wake(step.now + left));
  }

 private:
  Duration reading(Time now) const { return counted_ + (now - std::min(running_since_, now)); }

  Duration counted_{};
  Duration counts_from_{};
  Time running_since_ = never;
};

}  // namespace leasekeeper
