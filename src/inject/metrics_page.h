#pragma once

#include <string>

#include "yaml/node.h"

namespace leasekeeper::inject {

// The URL of the metrics page that a pod declares for one of its containers. Empty if it declares none.
std::string declared_metrics_url(const yaml::Node& pod, const yaml::Node& container);

}  // namespace leasekeeper::inject
