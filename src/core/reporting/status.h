#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/pressure.h"
#include "core/findings/finding.h"
#include "core/proxy/keeping_reason.h"
#include "core/reporting/problem.h"

namespace leasekeeper {

// What a replica says of itself, through its routes and metrics.
struct Status {
  std::string identity;
  bool leader = false;   // has a term, though perhaps paused
  bool leading = false;  // and its deadline has not passed
  bool ready = false;
  std::string_view why_not_ready;
  bool draining = false;
  bool api_works = false;
  bool wants_eviction = false;
  std::string holder;  // empty once what we know has expired
  std::int32_t term = 0;
  Duration lease_duration{};
  std::optional<Duration> renewal_age;
  PressureLevel pressure = PressureLevel::healthy;
  ControllerState state = ControllerState::absent;
  int pid = 0;
  int restarts_in_a_row = 0;
  double controller_throttled = 0;
  std::vector<Problem> problems;
  std::optional<Finding> finding;
  LeaseName lease;  // these two in proxy mode: the main Lease, and why an outage would still cost it
  std::string why_unprotected;
  bool holds_reads = false;  // of a controller that has started in an outage
  bool has_election = true;  // Somebody ought to lead. Of a Lease that is only watched, that is not known.

  // It cannot answer its liveness probe, through no fault of its own.
  bool is_held_up() const { return state == ControllerState::paused || holds_reads; }
};

// One of a proxied controller's Leases.
struct LeaseStatus {
  LeaseName lease;
  bool kept = false;  // or, by a standby, to be kept once it is won
  KeepingReason reason;
  std::string why;    // in words, with the details
  bool held = false;  // by this replica's controller
  std::string holder;
  Timings timings;
};

}  // namespace leasekeeper
