#pragma once

#include <string>

#include "base/text.h"
#include "kube/api.h"

namespace leasekeeper::kube {

struct Pod {
  std::string namespace_name;
  std::string name;  // empty: this is no pod
  std::string uid;   // may be empty
};

// A pod has a namespace: $POD_NAMESPACE, or a service account's. Its name is $POD_NAME, or beside a service
// account the host name.
Pod own_pod(const std::string& service_account = service_account_directory);

struct EventInfo {
  std::string namespace_name;  // the pod's
  std::string pod_name;        // empty: the Event is about the Lease, and goes in the Lease's namespace
  std::string pod_uid;
  std::string lease_namespace;
  std::string lease_name;
  std::string identity;
  std::string reason;
  std::string message;
  bool warning = false;
  Annotations annotations;
  WallTime time;  // when it happened, which may be long before it can be sent
};

// A core/v1 Event, because the stock Roles of controllers allow no other.
ApiRequest event_request(const EventInfo& event);

// Lists the Events in a namespace that event_request made for a Lease.
ApiRequest event_list_request(const std::string& namespace_name, const std::string& lease_namespace,
                              const std::string& lease_name);

// Sets the label leasekeeper.io/role.
ApiRequest label_request(const std::string& namespace_name, const std::string& pod, const std::string& role);

ApiRequest eviction_request(const std::string& namespace_name, const std::string& pod);

}  // namespace leasekeeper::kube
