#pragma once

#include "inject/target.h"

namespace leasekeeper::inject {

// Turns the controller's kubelet probes into the keeper's checks, which are no less patient. In the attach
// form the controller keeps its probes.
void move_probes(Target& target);

// In proxy mode the kubelet keeps the probes, and the liveness probe passes while the controller is paused.
void take_liveness_url(Target& target);
void spare_paused_controller(Target& target, long keeper_port);

}  // namespace leasekeeper::inject
