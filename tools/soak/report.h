#pragma once

#include <vector>

#include "soak/world.h"

namespace leasekeeper::soak {

// Checks each world, prints the counts and each finding with the logs around it, and says whether all is
// well.
bool report(const std::vector<WorldResult>& worlds, const Disturbances& of_cluster);

}  // namespace leasekeeper::soak
