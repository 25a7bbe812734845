#pragma once

#include <functional>

#include "inject/target.h"

namespace leasekeeper::inject {

// Gives each container that may hold an election a keeper of its own, with `add_keeper`, which returns its
// port. It is what the chart's injector does, in templates/injector.yaml and _label.tpl.
void add_proxy_mode(Node& workload, const Settings& given, const Manifests& manifests,
                    std::vector<std::string>& notices, const std::function<long(Target&)>& add_keeper);

}  // namespace leasekeeper::inject
