#pragma once

#include <string>
#include <string_view>

#include "core/reporting/interruption.h"

namespace leasekeeper {

// Said once, in the log, in /status and perhaps as an Event.
struct Decision {
  enum class Kind {
    elected,
    deposed,
    released,
    following,
    started,
    exited,
    crashed,
    crash_loop,
    paused,
    resumed,
    stopping,
    killed,
    stuck,
    suspected,
    relisting,
    holding,
    braking,
    watch_ended,
    yielded,
    evicting,
    stretched,
    shrunk,
    pressure_changed,
    waiting,
    blocked,
    unprotected,
    observed,
    watching,
    keeping,
    misconfigured,
    keeper_failed,
  };
  Kind kind;
  std::string reason;
  std::string_view cause;  // of a start, a pause, a finding or a forced yield, for the metrics
  LeaseName lease;         // if it is about another than the replica's main Lease
  Annotations facts;       // of its Event, for programs to read
  std::optional<Interruption> interruption;  // that it ends
};
std::string_view name(Decision::Kind kind);
bool is_warning(Decision::Kind kind);

}  // namespace leasekeeper
