#pragma once

#include "inject/target.h"

namespace leasekeeper::inject {

// Turns the controller's kubelet probes into the keeper's checks, which are no less patient. In the attach
// form the controller keeps its probes.
void move_probes(Target& target);

}  // namespace leasekeeper::inject
