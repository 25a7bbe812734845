#pragma once

#include <set>

#include "core/findings/stopwatch.h"
#include "core/restarts/turn.h"
#include "core/safety/shim_link.h"

namespace leasekeeper {

// What the detectors know of the replica. It outlasts a process.
struct Context {
  // Says that a flag has no effect, once for each topic.
  void complain(Step& step, std::string_view topic, const std::string& message) {
    if (complaints.insert(topic).second) step.decide(Decision::Kind::misconfigured, message);
  }

  const Settings& settings;
  Pressure& pressure;
  const ShimLink& shim;
  const Turn& turn;
  Stopwatch stopwatch{settings, pressure};
  Time last_process_ended = long_ago;
  LeaseName shared_lease;         // one that all the replicas campaign for; it has no name until there is one
  double throttled_requests = 0;  // by the controller's metrics
  std::set<std::string_view> complaints;
};

}  // namespace leasekeeper
