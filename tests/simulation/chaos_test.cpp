#include "simulation/chaos.h"

#include <doctest/doctest.h>

#include <cstdlib>
#include <string>

#include "simulation/world.h"

namespace leasekeeper::simulation {
namespace {

std::uint64_t variable(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

TEST_CASE("chaos: the promises hold at every step, and the cluster recovers") {
  const auto first = variable("SIMULATION_SEED", 1);
  const auto count = variable("SIMULATION_SEEDS", 3000);
  int failures = 0;
  for (auto seed = first; seed < first + count && failures < 10; ++seed) {
    try {
      run_chaos(seed);
    } catch (const BrokenPromise& broken) {
      ++failures;
      MESSAGE(std::string(broken.what()), "\nreplay: SIMULATION_TRACE=1 SIMULATION_SEEDS=1 SIMULATION_SEED=", seed);
    }
  }
  CHECK(failures == 0);
}

}  // namespace
}  // namespace leasekeeper::simulation
