#include "keeper/api_access.h"

#include "base/log.h"

namespace leasekeeper::keeper {

ApiAccess::ApiAccess(Loop& loop, const Options& options)
    : loop_(loop), choice_(options.cluster), namespace_(options.cluster.namespace_name) {
  try {
    load();
  } catch (const kube::ConfigMissing& missing) {
    if (options.settings.exclusive()) throw;
    log::info("waiting for a kubeconfig: {}", missing.what());
  }
}

void ApiAccess::load() {
  auto cluster = kube::load_cluster(choice_);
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
