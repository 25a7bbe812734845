#pragma once

#include <string>
#include <vector>

#include "inject/settings.h"

// Which workloads to inject, and which container of each is the controller.
namespace leasekeeper::inject {

// Whether one of `names`, each NAME or KIND/NAME, stands for the workload whose Kind/name is `id`.
bool is_named(const std::vector<std::string>& names, const std::string& id);

bool has_sidecar(const Node& workload);

// The annotations of the workload and of its pod template, behind the flags.
Settings settings_for(const Node& workload, Settings flags);

// Those that `names` gives. Without names: those that are annotated or look like controllers, else the only
// one.
std::vector<Node*> choose_workloads(const std::vector<Node*>& objects, const std::vector<std::string>& names);

Node& choose_container(Node& workload, const Settings& settings);

}  // namespace leasekeeper::inject
