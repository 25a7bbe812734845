#include "cli/doctor/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "cli/doctor/checks.h"
#include "cli/lease_facts.h"
#include "inject/object.h"
#include "kube/names.h"

namespace leasekeeper::cli::doctor {
namespace {

// A pod that is named as a Lease's holder.
struct Holder {
  Workload workload;
  bool has_keeper = false;
  std::string why_not;
};

struct Pods {
  std::multimap<std::string, Holder> holders;  // by the pod's name
  std::map<Workload, long> restarts;
};

std::string why_not_label(const Json& pod, const Workload& workload) {
  const auto& kind = workload.kind;
  if (kind == "Node") return "it is a static pod, which admission cannot change";
  if (pod["metadata"]["labels"][inject::inject_label].text() == "true")
    return "it has the label already, and was admitted without the sidecar";
  if (auto why = why_left_alone(pod); !why.empty()) return "the label would skip it: " + why;
  const bool has_template = kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet";
  if (has_template && kube::lease_name_problem(workload.name).empty()) return "";
  return "no Deployment, StatefulSet or DaemonSet makes its pods: add the label wherever they are made";
}

Pods read_pods(Session& session, const std::string& namespace_name, const std::vector<NamedLease>& leases) {
  std::set<std::string> names, namespaces;
  for (const auto& lease : leases) {
    names.insert(pod_name_in(lease.record.holder));
    namespaces.insert(lease.namespace_name);
  }
  Pods pods;
  const auto note = [&](const Json& pod) {
    const auto facts = read_pod(pod);
    pods.restarts[facts.workload] += facts.restarts;
    const auto name = pod["metadata"]["name"].text();
    if (!names.contains(name)) return;
    const bool has_keeper = bool(pod["metadata"]["labels"][inject::sidecar_label]);
    pods.holders.emplace(
        name, Holder{facts.workload, has_keeper, has_keeper ? "" : why_not_label(pod, facts.workload)});
  };
  if (list_pods(session, namespace_name, "", note).empty() || !namespace_name.empty()) return pods;

  // Whoever may not list every pod may still list those beside a Lease.
  pods = {};
  for (const auto& one : namespaces) list_pods(session, one, "", note);
  return pods;
}

// The pod of that name beside the Lease, or else the only one anywhere.
const Holder* holder_of(const NamedLease& lease, const Pods& pods) {
  const auto [first, last] = pods.holders.equal_range(pod_name_in(lease.record.holder));
  for (auto one = first; one != last; ++one) {
    if (one->second.workload.namespace_name == lease.namespace_name) return &one->second;
  }
  return std::distance(first, last) == 1 ? &first->second : nullptr;
}

}  // namespace

std::vector<Candidate> find_candidates(Session& session, const std::string& namespace_name,
                                       const std::vector<NamedLease>& leases) {
  if (leases.empty()) return {};
  const auto pods = read_pods(session, namespace_name, leases);
  std::vector<Candidate> candidates;
  std::map<Workload, Candidate> by_workload;
  for (const auto& lease : leases) {
    const auto name = lease.namespace_name + "/" + lease.name;
    if (const Holder* holder = holder_of(lease, pods)) {
      if (holder->has_keeper) continue;
      auto& candidate = by_workload[holder->workload];
      candidate.workload = holder->workload;
      candidate.leases.push_back(name);
      candidate.restarts = pods.restarts.at(holder->workload);
      candidate.leader_changes = std::max<long>(candidate.leader_changes, lease.record.term);
      candidate.why_not = holder->why_not;
    } else if (!looks_expired(lease.record)) {  // else its controller has gone
      candidates.push_back(
          {.leases = {name},
           .leader_changes = lease.record.term,
           .why_not = fmt::format("its holder {} is not named after a pod that you may list: it may be part "
                                  "of the control plane, use the host's network, or run outside the cluster",
                                  lease.record.holder)});
    }
  }
  for (auto& [workload, candidate] : by_workload) candidates.push_back(std::move(candidate));
  // A rollout changes the leader too, so restarts say more.
  std::stable_sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
    return std::tie(a.restarts, a.leader_changes) > std::tie(b.restarts, b.leader_changes);
  });
  return candidates;
}

}  // namespace leasekeeper::cli::doctor
