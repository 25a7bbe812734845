#pragma once

#include <map>

#include "cli/session.h"
#include "cli/status_text.h"

// Many Leases at once, and the pods behind them. An empty namespace stands for all.
namespace leasekeeper::cli {

Flag all_namespaces_flag();

// Returns what went wrong.
std::string list_leases(Session& session, const std::string& namespace_name, std::vector<NamedLease>& leases);
std::string list_pods(Session& session, const std::string& namespace_name, const std::string& label,
                      const std::function<void(const Json&)>& on_pod);

// Whether a keeper has ever held it.
// A watched Lease bears no mark. It is known by its keeper's Event, or by a holder that is named after a pod
// with the sidecar. What may not be listed tells nothing.
void find_watched(Session& session, const std::string& pod_namespace, std::vector<NamedLease>& leases);

bool is_served(const NamedLease& lease);

// Standbys write nothing, so they are counted among the pods of the holder's workload. A Lease whose holder
// is no pod that we may list is left as it is.
void count_replicas(Session& session, const std::string& namespace_name, std::vector<NamedLease>& leases);

}  // namespace leasekeeper::cli
