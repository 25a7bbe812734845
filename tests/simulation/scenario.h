#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <numeric>

#include "simulation/cluster.h"

namespace leasekeeper::simulation {

// SIMULATION_SEED is the first, and SIMULATION_SEEDS how many.
inline auto seeds(std::uint64_t usual_count) {
  const auto variable = [](const char* name, std::uint64_t otherwise) -> std::uint64_t {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::stoull(text);
  };
  std::vector<std::uint64_t> all(variable("SIMULATION_SEEDS", usual_count));
  std::iota(all.begin(), all.end(), variable("SIMULATION_SEED", 1));
  return all;
}

// Plays a scenario under several seeds, which vary the latencies, the clocks and the phase of the renewals.
inline void play(void (*scenario)(Cluster&)) {
  for (const auto seed : seeds(40)) {
    INFO("replay: SIMULATION_TRACE=1 SIMULATION_SEEDS=1 SIMULATION_SEED=", seed);
    Cluster cluster(seed);
    try {
      scenario(cluster);
    } catch (const BrokenPromise& broken) {
      FAIL(std::string(broken.what()));
    }
  }
}

inline void await_write(Cluster& cluster) {
  const auto before = cluster.api.lease.lease()->renew_time;
  REQUIRE(cluster.world.run_until([&] { return cluster.api.lease.lease()->renew_time != before; }, 1min));
}

}  // namespace leasekeeper::simulation

#define SCENARIO_NAMED(title, function) \
  void function(Cluster&);              \
  TEST_CASE(title) { play(function); }  \
  void function(Cluster& cluster)
#undef SCENARIO
#define SCENARIO(title) SCENARIO_NAMED(title, DOCTEST_CAT(scenario_, __LINE__))

#define EVENTUALLY(cluster, condition, limit) \
  REQUIRE((cluster).world.run_until([&] { return (condition); }, (limit)))
