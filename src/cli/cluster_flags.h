#pragma once

#include "cli/flags.h"
#include "kube/cluster.h"

namespace leasekeeper::cli {

// --lease, --namespace, --kubeconfig and --context, followed by `more`.
Flags with_cluster_flags(Flags more);

kube::ClusterChoice read_cluster_choice(const Arguments& arguments);

// Throws UsageError when --lease is missing or is no Lease name.
std::string read_lease_name(const Arguments& arguments);

}  // namespace leasekeeper::cli
