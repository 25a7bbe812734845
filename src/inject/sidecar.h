#pragma once

#include "inject/target.h"

namespace leasekeeper::inject {

// Puts the shim in front of the controller's command, or shares the process namespace for the hook or attach
// form.
void reach_controller(Target& target);

// Gives the keeper the controller's --kubeconfig or KUBECONFIG, if it has one: its Lease may be in another
// cluster.
void share_kubeconfig(Target& target);

// The flags of `run`, from the settings.
std::vector<std::string> run_words(const Settings& settings);

// Refuses a --listen that the kubelet could not reach.
long listen_port(const Settings& settings);

// The container that declares it, or nothing.
std::string user_of_port(const Node& workload, long port);

// Applies --image and --resources.
void update_sidecar(Node& sidecar, const Node& pod_spec, const Settings& settings);

// Adds the keeper's container, and returns its port. Its shape is that of the chart's, in templates/_pod.tpl.
long add_sidecar(Target& target);

}  // namespace leasekeeper::inject
