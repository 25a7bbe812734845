#pragma once

#include <map>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// Lets the calls of many Leases share a few connections. Each call under way takes one, so more go at once
// only while a server that does answer is too slow for that. One that stalls gets no more, and one that
// cannot be reached gets none. A Lease waits for room before it makes its call, so the wait is not taken for
// latency.
class CallQueue {
 public:
  struct Situation {
    std::size_t leases = 0;  // that share it
    bool is_waited_for = false;
    bool main_is_unanswered = false;  // The main Lease's calls will tell when the outage is over.
  };

  void on_sent(Time now, Call& call, Duration retry_period);
  void on_cancelled(CallId id) { under_way_.erase(id); }
  void on_answer(Time now, CallId id, Outcome outcome);  // to any call of the keeper's

  void advance(Step& step, const Situation& situation);
  bool has_room() const { return unreachable_at_ == never && under_way_.size() < most_at_once_; }

 private:
  static constexpr std::size_t least_at_once = 2;

  // The slowest reply while Leases have been waiting, and the calls that were sent after it and answered.
  struct Slowest {
    Duration latency{};
    Time answered_at = never;
    Duration total_since{};
    Duration::rep calls_since = 0;
  };

  std::map<CallId, Time> under_way_;
  std::size_t most_at_once_ = least_at_once;
  Duration round_ = Timings().retry_period;  // Every Lease is to have its turn within it.
  Time unreachable_at_ = never;
  bool doubts_connections_ = false;
  Duration latency_{};         // that the next call is expected to have
  Duration last_latency_{};    // which is all that it can rise to
  Time slower_since_ = never;  // No call has been as quick as is now expected.
  Slowest slowest_;
};

}  // namespace leasekeeper
