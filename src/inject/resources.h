#pragma once

#include "inject/settings.h"

namespace leasekeeper::inject {

// Gives a new keeper the resources with which its pod is still admitted, and still Guaranteed if it was.
void fit_resources(Node& sidecar, const Node& pod_spec, const Settings& settings);

// Applies --resources to a keeper in this pod.
void set_given_resources(Node& sidecar, const Node& pod_spec, const Settings& settings);

}  // namespace leasekeeper::inject
