#pragma once

#include <string>
#include <vector>

#include "kube/cluster.h"

namespace leasekeeper::kube {

// Merges the files as kubectl does: those that are not there are skipped, and the first to define a name
// wins. An empty `context` means the current one. Throws as load_cluster does.
Cluster read_kubeconfig(const std::vector<std::string>& paths, const std::string& context);

}  // namespace leasekeeper::kube
