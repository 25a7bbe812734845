#pragma once

#include <functional>
#include <map>

#include "core/events.h"

namespace leasekeeper::keeper {

// Lets the calls of many Leases share a few connections. Each call under way takes one, so more are let
// through only while a server that does answer is too slow for that. One that stalls gets no more.
class CallQueue {
 public:
  void add(Time now, CallId id, std::function<void()> start);
  void on_answer(Time now, CallId id, bool has_reply);  // to any call, queued or not
  void cancel(Time now, CallId id);

 private:
  static constexpr std::size_t least_at_once = 2;

  void advance(Time now);

  std::map<CallId, std::function<void()>> waiting_;  // Ids count up.
  std::map<CallId, Time> under_way_;
  std::size_t most_at_once_ = least_at_once;
  Duration last_latency_{};
};

}  // namespace leasekeeper::keeper
