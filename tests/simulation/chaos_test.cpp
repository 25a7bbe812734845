#include "simulation/chaos.h"

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

void check_seeds(std::uint64_t count, bool proxied) {
  int failures = 0;
  for (const auto seed : seeds(count)) {
    if (failures == 10) break;
    try {
      run_chaos(seed, proxied);
    } catch (const BrokenPromise& broken) {
      ++failures;
      MESSAGE(std::string(broken.what()),
              "\nreplay: SIMULATION_TRACE=1 SIMULATION_SEEDS=1 SIMULATION_SEED=", seed);
    }
  }
  CHECK(failures == 0);
}

TEST_CASE("chaos: the promises hold at every step, and the cluster recovers") { check_seeds(5000, false); }
TEST_CASE("chaos: the same in proxy mode") { check_seeds(3000, true); }

}  // namespace
}  // namespace leasekeeper::simulation
