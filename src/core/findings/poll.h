#pragma once

#include "core/findings/stopwatch.h"

namespace leasekeeper {

// A request that is repeated while the controller runs, one at a time.
struct Poll {
  // Takes a Call or a Probe.
  void advance(Step& step, const Stopwatch& stopwatch, auto request, Duration interval) {
    if (!stopwatch.is_running()) {
      step.cancel(call);
      sent = long_ago;
    } else if (call == 0 && step.due_or_wake(sent + interval)) {
      sent = step.now;
      call = step.send(std::move(request));
    }
  }

  // False if that call is not this poll's.
  bool finish(CallId id, bool passed) {
    if (call != id) return false;
    call = 0;
    has_passed |= passed;
    failures = passed ? 0 : failures + 1;
    return true;
  }

  static Duration timeout_for(Duration interval) { return std::clamp<Duration>(interval, 1s, 10s); }

  CallId call = 0;
  Time sent = long_ago;
  bool has_passed = false;
  int failures = 0;  // in a row
};

}  // namespace leasekeeper
