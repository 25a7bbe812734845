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

// It is the default, as with the label. Another mode takes --mode or --profile, or on a workload without the
// label
// --lease, --election-off or --attach, which say that the keeper holds a Lease of its own.
bool asks_for_proxy_mode(const Settings& given, bool has_label);

// Those that `names` gives. Without names: those that are annotated or look like controllers, else the only
// one, or for proxy mode all.
std::vector<Node*> choose_workloads(const std::vector<Node*>& objects, const std::vector<std::string>& names,
                                    const Settings& flags);

Node& choose_container(Node& workload, const Settings& settings);
// For proxy mode: every container that may hold an election.
std::vector<Node*> choose_electors(Node& workload, const Settings& settings);

}  // namespace leasekeeper::inject
