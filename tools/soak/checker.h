#pragma once

#include <string>
#include <vector>

#include "soak/history.h"
#include "support/site.h"

namespace leasekeeper::soak {

// Covers the longest stretched Lease twice over, at the soak's timings, and a start held back by pressure.
inline constexpr Duration recovery_limit = 45s;

struct Finding {
  std::string what;
  Span span;
};
using Findings = std::vector<Finding>;

struct Verdict {
  // Each of these fails the soak.
  Findings overlaps;
  Findings needless_restarts;
  Findings failures_to_recover;

  // The limits of sharing a Lease with client-go.
  std::vector<Duration> client_go_overruns;  // it worked on after its Lease had run out, beside a successor
  int released_by_client_go = 0;             // it then released that successor's Lease
  int lost_to_client_go = 0;                 // after an outage, it gave the holder no time to come back

  int erased_terms = 0;  // by a restore, which the leader before them had no way to see, so it was resumed

  std::vector<Duration> recoveries;  // for each gap in the work, its longest stretch with no fault in force
};

// `end` is when the history was last brought up to date.
Verdict check(const History& history, Disturbances disturbances, const support::Timings& timings, Time end);

}  // namespace leasekeeper::soak
