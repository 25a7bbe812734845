#pragma once

#include <map>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// Lets the calls of many Leases share a few connections. Each call under way takes one, so more go at once
// only while a server that does answer is too slow for that. One that stalls gets no more, and one that cannot
// be reached gets none. A Lease waits for room before it makes its call, so the wait is not taken for latency.
class CallQueue {
 public:
  explicit CallQueue(const Timings& timings) : timings_(timings) {}

  void on_sent(Time now, Call& call);
  void on_cancelled(CallId id) { under_way_.erase(id); }
  void on_answer(Time now, CallId id, Outcome outcome);  // to any call of the keeper's

  // `leases`: how many share it.
  void advance(Step& step, std::size_t leases, bool is_waited_for);
  bool has_room() const { return !is_away_ && under_way_.size() < most_at_once_; }

 private:
  const Timings& timings_;
  std::map<CallId, Time> under_way_;
  std::size_t most_at_once_ = 0;
  bool is_away_ = false;
  bool doubts_connections_ = false;
  Duration latency_{};         // that the next call is expected to have
  Duration last_latency_{};    // which is all that it can rise to
  Time slower_since_ = never;  // No call has been as quick as expected.
};

}  // namespace leasekeeper
