#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "soak/checker.h"
#include "soak/cluster.h"
#include "soak/usage.h"

namespace leasekeeper::soak {

struct Plan {
  std::uint32_t seed = 0;
  std::uint32_t world = 0;
  int faults = 0;
  std::string binary;
  bool proxied = false;
};

struct Progress {
  std::atomic<int> worlds_started = 0;
  std::atomic<int> faults = 0;
};

struct WorldResult {
  std::string directory;  // with the record of work and every log
  History history;
  Disturbances disturbances;  // its own, without the cluster's
  Time end;
  UsageTrend keeper;
  UsageTrend shim;
  Findings errors;  // a crash, or a fault that could not be inflicted
};

inline constexpr support::Timings timings = support::quarter_timings;
inline const std::string roll_call = "left for good, so that another must lead";

// Five replicas on a Lease of their own, put through the plan's faults. It stops early if nobody works any
// more.
WorldResult run_world(Cluster& cluster, const Plan& plan, Progress& progress);

}  // namespace leasekeeper::soak
