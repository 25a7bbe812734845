#pragma once

#include "core/api/pressure.h"

namespace leasekeeper {

// Tells the relay when the keeper's own calls show that connections may have died without a word.
class DeadConnections {
 public:
  explicit DeadConnections(const Settings& settings) : settings_(settings) {}

  // A new connection has answered while an older one is still silent. A slow server does that too now and
  // then, so it counts no more than once in a duration.
  void on_lease_call(Step& step, const LeaseCalls& calls, const LeaseCalls::Pending& call, Outcome outcome) {
    const bool overtook =
        outcome == Outcome::ok && call.fresh_connection && calls.oldest_unanswered() < call.sent;
    if (overtook && step.now >= dropped_at_ + settings_.timings.lease_duration)
      drop(step, calls.oldest_unanswered());
  }

  void advance(Step& step, const std::optional<Outage>& outage) {
    if (outage && outage->ended > dropped_at_) drop(step, outage->began);
  }

 private:
  void drop(Step& step, Time silent_since) {
    dropped_at_ = step.now;
    if (!settings_.observe_only) step.actions.emplace_back(DropConnections{silent_since});
  }

  const Settings& settings_;
  Time dropped_at_ = long_ago;
};

}  // namespace leasekeeper
