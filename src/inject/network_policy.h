#pragma once

#include "inject/target.h"

namespace leasekeeper::inject {

// If a NetworkPolicy in the input closes the pod's ports, another that lets the keeper's be scraped.
std::vector<Node> make_network_policy(Target& target, long port);

}  // namespace leasekeeper::inject
