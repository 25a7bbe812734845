#include "kube/permissions.h"

#include "core/lease.h"

namespace leasekeeper::kube {

std::vector<Permission> needed_permissions(const Features& features) {
  const auto& lease = features.lease;
  const auto& home = features.lease_namespace;
  const auto& pods = features.pod_namespace;
  std::vector<Permission> all{
      {"get", "leases", lease, home, "no replica can lead"},
      {"update", "leases", lease, home, "no replica can lead"},
      {"watch", "leases", lease, home, "standbys poll, and a handover takes up to a retry period", true},
      // A create carries no name for RBAC to check.
      {"create", "leases", "", home, "no replica can lead while the Lease is absent"}};
  if (features.restart_lock) {
    for (const auto* verb : {"get", "update"}) {
      all.push_back({verb, "leases", restart_lock_name(lease), home, "replicas may restart together"});
    }
  }
  if (!features.watched_lease.empty()) {
    const auto& place = features.watched_namespace.empty() ? home : features.watched_namespace;
    all.push_back({"get", "leases", features.watched_lease, place, "--watch-lease does nothing"});
  }
  all.push_back({"create", "events", "", pods, "no Events are recorded", true});
  if (features.label_pod) all.push_back({"patch", "pods", "", pods, "--label-pod does nothing"});
  if (features.evict_pod)
    all.push_back({"create", "pods/eviction", "", pods, "--evict-when-stuck does nothing"});
  return all;
}

}  // namespace leasekeeper::kube
