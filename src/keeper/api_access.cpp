#include "keeper/api_access.h"

#include "base/log.h"

namespace leasekeeper::keeper {

kube::Cluster load_cluster_for(const Options& options) {
  auto cluster = kube::load_cluster(options.cluster);
  if (options.watches_own_lease(cluster.namespace_name)) {
    throw std::runtime_error(fmt::format(
        "--watch-lease names {}/{}, the Lease that leasekeeper would hold; give --lease another name",
        cluster.namespace_name, options.lease));
  }
  return cluster;
}

ApiAccess::ApiAccess(Loop& loop, const Options& options)
    : loop_(loop), options_(options), namespace_(options.cluster.namespace_name) {
  try {
    load();
  } catch (const kube::ConfigMissing& missing) {
    if (options.settings.exclusive()) throw;
    log::info("waiting for a kubeconfig: {}", missing.what());
  }
}

void ApiAccess::load() {
  auto cluster = load_cluster_for(options_);
  namespace_ = cluster.namespace_name;
  client_.emplace(loop_, std::move(cluster));
}

kube::ApiClient* ApiAccess::client() {
  try {
    if (!client_) load();
    return &*client_;
  } catch (const std::runtime_error& error) {
    problem_ = error.what();  // also a file that is half written
    return nullptr;
  }
}

}  // namespace leasekeeper::keeper
