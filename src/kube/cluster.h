#pragma once

#include <stdexcept>
#include <string>

namespace leasekeeper::kube {

// --kubeconfig, --context and --namespace; each may be empty.
struct ClusterChoice {
  std::string kubeconfig;
  std::string context;
  std::string namespace_name;
};

// No kubeconfig is there yet. Always-on mode waits for one.
struct ConfigMissing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Where the API server is, and how to prove who we are.
struct Cluster {
  std::string server;
  std::string namespace_name;  // the chosen one, else the pod's or the context's, else "default"
};

// In-cluster credentials, else kubectl's rules. Throws ConfigMissing, or std::runtime_error naming the
// file, the cause and the remedy.
Cluster load_cluster(const ClusterChoice& choice);

}  // namespace leasekeeper::kube
