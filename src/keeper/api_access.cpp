#include "keeper/api_access.h"

#include "base/log.h"

namespace leasekeeper::keeper {

kube::Cluster load_cluster_for(const Options& options) {
  auto cluster = kube::load_cluster(options.cluster);
  if (options.watches_own_lease(cluster.namespace_name)) {
    throw std::runtime_error(fmt::format(
        "--watch-lease names {}/{}, the Lease that leasekeeper would hold; give --lease another name",
        cluster.namespace_name, options.settings.lease));
  }
  return cluster;
}

ApiAccess::ApiAccess(Loop& loop, const Options& options)
    : loop_(loop), options_(options), lease_{options.cluster.namespace_name, options.settings.lease} {
  try {
    load();
  } catch (const kube::ConfigMissing& missing) {
    // A pod with no token elects nobody, and injecting it must not keep it from starting.
    const auto policy = options.settings.policy();
    const bool relays_pods_token = policy.has_relay && options.write_kubeconfig.empty();
    if (policy.needs_permit && !relays_pods_token) throw;
    log::info("waiting for a kubeconfig: {}", missing.what());
  }
}

void ApiAccess::load() {
  auto cluster = load_cluster_for(options_);
  lease_.namespace_name = cluster.namespace_name;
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
