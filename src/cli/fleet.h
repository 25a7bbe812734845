#pragma once

#include <map>

#include "cli/session.h"
#include "cli/status_text.h"

// Many Leases at once, and the pods behind them. An empty namespace stands for all.
namespace leasekeeper::cli {

Flag all_namespaces_flag();

Annotations facts_of(const Json& event);

// These return what went wrong. Pods are those that have the label as "true", or with no label all.
std::string list_leases(Session& session, const std::string& namespace_name, std::vector<NamedLease>& leases);
std::string list_pods(Session& session, const std::string& namespace_name, const std::string& label,
                      const std::function<void(const Json&)>& on_pod);

// A watched Lease bears no mark. It is known by its keeper's Event, or by a holder that is named after a pod
// with the sidecar. What may not be listed tells nothing.
void find_watched(Session& session, const std::string& pod_namespace, std::vector<NamedLease>& leases);

// A controller with no election has no Lease to note a finding on, and a suspicion is noted on none, so these
// come from Events: the last for each pod that none of the Leases names.
std::vector<FindingNote> find_other_findings(Session& session, const std::string& pod_namespace,
                                             const std::vector<NamedLease>& leases);

// Whether a keeper has ever held it, or watches it.
bool is_served(const NamedLease& lease);

// Leaves those that are served, and those that a controller with no keeper holds.
void keep_elections(std::vector<NamedLease>& leases);

// Standbys write nothing, so they are counted among the pods of the holder's workload. A Lease whose holder
// is no pod that we may list is left as it is.
void count_replicas(Session& session, const std::string& namespace_name, std::vector<NamedLease>& leases);

}  // namespace leasekeeper::cli
