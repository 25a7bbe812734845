#include "cli/fleet.h"

#include <fmt/core.h>

#include <set>

#include "cli/lease_facts.h"
#include "cli/pod_facts.h"
#include "inject/object.h"
#include "kube/lease_json.h"
#include "kube/url.h"

namespace leasekeeper::cli {
namespace {

kube::ApiRequest list_request(const std::string& group, const std::string& resource,
                              const std::string& namespace_name) {
  const bool all = namespace_name.empty();
  return {.path = fmt::format("{}{}/{}", group.empty() ? "/api/v1" : "/apis/" + group + "/v1",
                              all ? "" : "/namespaces/" + kube::url_escape(namespace_name), resource),
          .permission = fmt::format(
              "list {}{}{} in {}", resource, group.empty() ? "" : ".", group,
              all ? "all namespaces" : "namespace \"" + namespace_name + "\", which --lease does without")};
}

void list_events(Session& session, const std::string& namespace_name, const std::string& reason,
                 const std::function<void(const Json&)>& on_event) {
  auto request = list_request("", "events", namespace_name);
  request.path += "?fieldSelector=" + kube::url_escape("reason=" + reason + ",source=leasekeeper");
  session.list(request, on_event);
}

bool runs_proxy_mode(const Json& pod) {
  const auto sidecars = pod["spec"]["initContainers"].dump();
  return sidecars.find(R"("--mode=proxy")") != std::string::npos;
}

}  // namespace

Annotations facts_of(const Json& event) {
  Annotations facts;
  for (const auto& [key, value] : event["metadata"]["annotations"].members()) facts[key] = value.text();
  return facts;
}

Flag all_namespaces_flag() {
  return {"all-namespaces", "", "", "One row for each controller's Lease, in every namespace", 'A'};
}

std::string list_leases(Session& session, const std::string& namespace_name,
                        std::vector<NamedLease>& leases) {
  return session.list(list_request("coordination.k8s.io", "leases", namespace_name), [&](const Json& item) {
    auto record = kube::decode_lease(item);
    if (!record) return;
    record->source.reset();  // most of the memory, and only a write needs it
    leases.push_back(
        {item["metadata"]["namespace"].text(), item["metadata"]["name"].text(), std::move(*record)});
  });
}

std::string list_pods(Session& session, const std::string& namespace_name, const std::string& label,
                      const std::function<void(const Json&)>& on_pod) {
  auto request = list_request("", "pods", namespace_name);
  if (!label.empty()) request.path += "?labelSelector=" + kube::url_escape(label + "=true");
  return session.list(request, on_pod);
}

void find_watched(Session& session, const std::string& pod_namespace, std::vector<NamedLease>& leases) {
  std::multimap<std::string, NamedLease*> by_holder;
  for (auto& lease : leases) {
    if (!lease.record.holder.empty() && !held_by_leasekeeper(lease.record))
      by_holder.emplace(lease.record.holder, &lease);
  }
  if (by_holder.empty()) return;

  list_pods(session, pod_namespace, inject::sidecar_label, [&](const Json& pod) {
    const auto name = pod["metadata"]["name"].text();
    for (auto one = by_holder.lower_bound(name); one != by_holder.end() && one->first.starts_with(name);
         ++one) {
      const bool is_its = (one->first == name || one->first[name.size()] == '_') && runs_proxy_mode(pod);
      if (is_its) one->second->watched_because = "of what /status in the pod " + name + " says";
    }
  });

  list_events(session, pod_namespace, "Watching", [&](const Json& event) {
    auto facts = facts_of(event);
    const auto [first, last] = by_holder.equal_range(facts[annotation::reported_by]);
    for (auto one = first; one != last; ++one) {
      auto& lease = *one->second;
      if (facts[annotation::lease] != lease.namespace_name + "/" + lease.name) continue;
      lease.watched_because = facts[annotation::kept_because];
      lease.watched_for = keeping_reason_named(facts[annotation::keeping]);
    }
  });
}

std::vector<FindingNote> find_other_findings(Session& session, const std::string& pod_namespace,
                                             const std::vector<NamedLease>& leases) {
  std::map<std::string, FindingNote> last;
  for (const auto kind : {Decision::Kind::stuck, Decision::Kind::suspected}) {
    list_events(session, pod_namespace, std::string(name(kind)), [&](const Json& event) {
      auto note = recent_finding(facts_of(event));
      if (note && last[note->replica].time <= note->time) last[note->replica] = *note;
    });
  }
  for (const auto& lease : leases) {
    if (const auto note = recent_finding(lease.record.annotations)) last.erase(note->replica);
  }
  std::vector<FindingNote> findings;
  findings.reserve(last.size());
  for (auto& [replica, note] : last) findings.push_back(std::move(note));
  return findings;
}

bool is_served(const NamedLease& lease) {
  return lease.record.annotations.contains(annotation::mode) || !lease.watched_because.empty();
}

void keep_elections(std::vector<NamedLease>& leases) {
  std::set<std::string> restart_locks;
  for (const auto& lease : leases) {
    if (is_served(lease)) restart_locks.insert(lease.namespace_name + "/" + restart_lock_name(lease.name));
  }
  std::erase_if(leases, [&](const NamedLease& lease) {
    const auto& holder = lease.record.holder;
    // A node's or an API server's heartbeat is named after its holder.
    return !is_served(lease) && (holder.empty() || pod_name_in(holder) == lease.name ||
                                 restart_locks.contains(lease.namespace_name + "/" + lease.name));
  });
}

void count_replicas(Session& session, const std::string& namespace_name, std::vector<NamedLease>& leases) {
  std::map<std::string, PodFacts, std::less<>> pods;
  std::map<Workload, int> running;
  const auto error = list_pods(session, namespace_name, inject::sidecar_label, [&](const Json& item) {
    const auto& pod = pods[item["metadata"]["namespace"].text() + "/" + item["metadata"]["name"].text()] =
        read_pod(item);
    running[pod.workload] += pod.runs ? 1 : 0;
  });
  if (!error.empty()) return;
  for (auto& lease : leases) {
    const auto holder = pods.find(lease.record.annotation_value(annotation::pod));
    if (holder == pods.end() || !held_by_leasekeeper(lease.record)) continue;
    lease.standbys = running[holder->second.workload] - (holder->second.runs ? 1 : 0);
    lease.container_restarts = holder->second.restarts;
  }
}

}  // namespace leasekeeper::cli
