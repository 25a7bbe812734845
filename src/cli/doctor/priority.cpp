// Where API Priority and Fairness queues the Lease calls, and with what else.
#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor/checks.h"
#include "kube/url.h"

namespace leasekeeper::cli::doctor {
namespace {

constexpr auto remedy =
    "give its get, create and update on leases a priority level of their own, as the Helm chart does while "
    "flowSchema.priorityLevel is empty; with fleet.enabled one release does it for every pod";

struct Level {
  std::string name;  // empty if we may not list the levels
  bool exempt = false;
};

// Replies carry only a UID.
Level look_up_level(Session& session, const std::string& uid) {
  Level level;
  session.list({.path = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations"},
               [&](const Json& item) {
                 if (item["metadata"]["uid"].text() != uid) return;
                 level = {item["metadata"]["name"].text(), item["spec"]["type"].text() == "Exempt"};
               });
  return level;
}

// A FlowSchema may tell reads, writes and plain paths apart. A request is classified before it is authorized,
// so a refusal names the level too.
bool other_calls_land_in(const Setup& setup, const std::string& uid) {
  const auto place = "/api/v1/namespaces/" + kube::url_escape(setup.pod_namespace);
  const std::vector<kube::ApiRequest> samples{{.path = place + "/pods?limit=1"},
                                              {.method = "POST",
                                               .path = place + "/configmaps?dryRun=All",
                                               .body = R"({"metadata":{"name":"doctor"}})"},
                                              {.path = "/version"}};
  return std::ranges::any_of(
      samples, [&](const auto& request) { return setup.session.call_once(request).priority_level == uid; });
}

// Those that Kubernetes itself sends to leader-election.
bool is_of_control_plane(const std::string& user) {
  return user.starts_with("system:serviceaccount:kube-system:") || user.starts_with("system:kube-");
}

}  // namespace

Diagnoses check_priority(const Setup& setup, const Writes& writes) {
  if (writes.last.status == 0) return {};
  const auto& uid = writes.last.priority_level;
  if (uid.empty()) return {{.text = "the API server names no priority level"}};

  const auto level = look_up_level(setup.own_session, uid);
  const auto text = "Lease calls land in the priority level " +
                    (level.name.empty() ? "with the UID " + uid : json_quote(level.name));
  if (level.exempt) return {{.text = text + ", which never queues"}};
  if (other_calls_land_in(setup, uid)) {
    return {{Grade::warning, text + " with this user's other requests, so a busy controller delays renewals",
             remedy}};
  }
  Diagnoses findings{{.text = text + ", apart from this user's other requests"}};
  if (level.name != "leader-election") return findings;
  if (const auto user = user_in(review_self(setup.session)); !user.empty() && !is_of_control_plane(user)) {
    findings.push_back({Grade::warning,
                        "that level is the control plane's, so this user's slow Lease writes can cost "
                        "kube-scheduler its own Lease",
                        remedy});
  }
  return findings;
}

}  // namespace leasekeeper::cli::doctor
