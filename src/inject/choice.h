#pragma once

#include <string>
#include <vector>

#include "inject/settings.h"

// Which workloads to inject, and which container of each is the controller.
namespace leasekeeper::inject {

// Whether one of `names`, each NAME or KIND/NAME, stands for the workload whose Kind/name is `id`.
bool is_named(const std::vector<std::string>& names, const std::string& id);

bool is_labelled(const Node& workload);  // for the chart's injector
bool is_for_windows(const Node& workload);
bool has_sidecar(const Node& workload);

// The annotations of the workload and of its pod template, behind the flags.
Settings settings_for(const Node& workload, Settings flags);

// Nothing that was given speaks of one mode, so proxy mode may step in where the others cannot work.
bool may_choose_mode(const Settings& given);

// Those that `names` gives. Without names: those that are annotated or look like controllers, else the only
// one, or for proxy mode all.
std::vector<Node*> choose_workloads(const std::vector<Node*>& objects, const std::vector<std::string>& names,
                                    const Settings& flags);

Node& choose_container(Node& workload, const Settings& settings);
// For proxy mode: every container that may hold an election.
std::vector<Node*> choose_electors(Node& workload, const Settings& settings);

}  // namespace leasekeeper::inject
