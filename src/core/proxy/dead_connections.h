#pragma once

#include <utility>

#include "core/api/pressure.h"

namespace leasekeeper {

// Tells the relay what the keeper's own calls show: that the API server is away, or that connections may have
// died without a word.
class DeadConnections {
 public:
  explicit DeadConnections(const Settings& settings) : settings_(settings) {}

  void advance(Step& step, const Pressure& pressure) {
    // A waiting watch that met a starting server's refusal would sleep in its client's back-off.
    const auto& outage = pressure.last_outage();
    const bool is_starting = outage && outage->ended > checked_at_ && pressure.calls().refusal() &&
                             !step.due_or_wake(outage->ended + longest_server_start);
    const bool away =
        (pressure.level() == PressureLevel::unreachable || is_starting) && !settings_.observe_only;
    if (std::exchange(away_, away) != away) step.actions.emplace_back(ServerAway{away});
    if (is_starting) return;
    if (outage && outage->ended > checked_at_) check(step, outage->began);

    // A later call has been answered while an earlier one is still silent. A slow server does that too now
    // and then, so it is not acted on again for a while.
    const Time overtaken = pressure.calls().overtaken();
    const Duration rest = std::min<Duration>(settings_.timings.lease_duration, 15s);
    if (overtaken > checked_at_ && step.due_or_wake(checked_at_ + rest)) check(step, overtaken);
  }

 private:
  void check(Step& step, Time silent_since) {
    checked_at_ = step.now;
    if (!settings_.observe_only) step.actions.emplace_back(CheckConnections{silent_since});
  }

  const Settings& settings_;
  Time checked_at_ = long_ago;
  bool away_ = false;
};

}  // namespace leasekeeper
