#pragma once

#include <optional>
#include <string>

#include "keeper/options.h"
#include "kube/api.h"

namespace leasekeeper::keeper {

// kube::load_cluster, and the check of the options that needs the namespace.
kube::Cluster load_cluster_for(const Options& options);

// The API client, once there is a kubeconfig. An always-on controller may be what writes that file.
class ApiAccess {
 public:
  // Throws if the configuration is malformed, or is missing in exclusive mode.
  ApiAccess(Loop& loop, const Options& options);

  // Looks for the file again if need be. Null while there is none; problem() then says why.
  kube::ApiClient* client();
  const std::string& problem() const { return problem_; }

  // In proxy mode it is the main one of the controller's Leases, and has no name until there is one.
  const LeaseName& lease() const { return lease_; }
  void use_lease(LeaseName lease) { lease_ = std::move(lease); }

 private:
  void load();

  Loop& loop_;
  const Options& options_;
  std::optional<kube::ApiClient> client_;
  LeaseName lease_;
  std::string problem_;
};

}  // namespace leasekeeper::keeper
