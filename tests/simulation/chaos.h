#pragma once

#include <cstdint>

namespace leasekeeper::simulation {

// Builds a cluster from the seed, does random harm to it, heals it, and waits for it to work and stay calm.
// Throws BrokenPromise.
void run_chaos(std::uint64_t seed, bool proxied);

}  // namespace leasekeeper::simulation
