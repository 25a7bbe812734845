#pragma once

#include "core/restarts/supervisor.h"
#include "core/safety/process_permit.h"

namespace leasekeeper {

class ProxiedLease;

// What all the Leases of a proxied controller have in common. LeaseTable::Common has to list whatever of it a
// Lease acts on.
struct Surroundings {
  // A process that goes on leading for another Lease goes on writing, so there is nothing to wait for.
  bool no_writes_to_wait_for() const { return writes_are_quiet || permit.term(); }
  bool last_leader_is_gone() const { return shim.stopped() && writes_are_quiet; }
  // Either the process has a permit already, or nothing is left of the last that had one.
  bool may_begin_term() const { return permit.term() || last_leader_is_gone(); }

  const Settings& settings;
  const ShimLink& shim;
  const Pressure& pressure;
  const ProcessPermit& permit;
  Supervisor& supervisor;
  Findings& findings;
  std::function<Annotations(const ProxiedLease&, const std::optional<LeaseRecord>&,
                            std::optional<std::int32_t>)>
      annotate;
  bool shim_is_missing = false;
  bool writes_are_quiet = true;  // as WriteFence::quiet()
  Time paused_since = never;
  Time informer_stopped_at = long_ago;  // by the process that runs now
  std::size_t held = 0;                 // Leases, as of the last step
  std::size_t followed = 0;             // Leases that are not merely watched
};

}  // namespace leasekeeper
