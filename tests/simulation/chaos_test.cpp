#include "simulation/chaos.h"

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

TEST_CASE("chaos: the promises hold at every step, and the cluster recovers") {
  int failures = 0;
  for (const auto seed : seeds(5000)) {
    if (failures == 10) break;
    try {
      run_chaos(seed);
    } catch (const BrokenPromise& broken) {
      ++failures;
      MESSAGE(std::string(broken.what()),
              "\nreplay: SIMULATION_TRACE=1 SIMULATION_SEEDS=1 SIMULATION_SEED=", seed);
    }
  }
  CHECK(failures == 0);
}

}  // namespace
}  // namespace leasekeeper::simulation
