#pragma once

#include <string>
#include <vector>

namespace leasekeeper::kube {

// The settings that decide what a keeper must be allowed to do.
struct Features {
  std::string lease;
  std::string lease_namespace;
  std::string pod_namespace;
  bool restart_lock = false;
  std::string watched_lease;
  std::string watched_namespace;  // empty: the Lease's
  bool label_pod = false;
  bool evict_pod = false;
};

struct Permission {
  std::string verb;
  std::string resource;  // "leases", "pods/eviction"
  std::string name;      // empty: any
  std::string namespace_name;
  std::string without_it;
  bool optional = false;

  std::string group() const { return resource == "leases" ? "coordination.k8s.io" : ""; }
};

// `inject` grants these and `doctor` checks them. A test holds the chart's Role to them.
std::vector<Permission> needed_permissions(const Features& features);

}  // namespace leasekeeper::kube
