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
    const auto message = event["message"].text();
    constexpr std::string_view before_reason = " is only watched, because ",
                               before_holder = "; its holder is ";
    const auto reason = message.find(before_reason), holder = message.find(before_holder);
    if (reason >= holder || holder == std::string::npos) return;
    const auto [first, last] = by_holder.equal_range(message.substr(holder + before_holder.size()));
    for (auto one = first; one != last; ++one) {
      auto& lease = *one->second;
      if (std::string_view(message).substr(0, reason).ends_with(" " + lease.namespace_name + "/" +
                                                                lease.name))
        lease.watched_because = message.substr(0, holder).substr(reason + before_reason.size());
    }
  });
}

std::vector<std::string> find_other_verdicts(Session& session, const std::string& pod_namespace,
                                             const std::vector<NamedLease>& leases) {
  std::map<std::string, StuckNote> last;
  list_events(session, pod_namespace, "Stuck", [&](const Json& event) {
    const Json pod = event["involvedObject"];
    if (pod["kind"].text() != "Pod") return;
    StuckNote note{event["lastTimestamp"].text(), pod["namespace"].text() + "/" + pod["name"].text(),
                   event["message"].text()};
    if (auto& known = last[note.replica]; known.time <= note.time) known = std::move(note);
  });
  for (const auto& lease : leases) {
    if (const auto note = stuck_note(lease.record); !recent_verdict(note).empty()) last.erase(note.replica);
  }
  std::vector<std::string> verdicts;
  for (const auto& [pod, note] : last) {
    if (auto verdict = recent_verdict(note); !verdict.empty()) verdicts.push_back(std::move(verdict));
  }
  return verdicts;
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
