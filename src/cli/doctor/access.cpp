// Who the credentials say we are, and what that user may do.
#include <fmt/format.h>

#include "cli/doctor/checks.h"
#include "kube/pods.h"

namespace leasekeeper::cli::doctor {
namespace {

struct Right {
  std::string verb;
  std::string resource;  // "leases", "pods/eviction", or a path such as "/version"
  std::string name;      // empty: any
  std::string namespace_name;
  std::string without_it;
  Verdict if_missing = Verdict::fault;

  bool is_path() const { return resource.starts_with('/'); }
  std::string group() const { return resource == "leases" ? "coordination.k8s.io" : ""; }
};

std::vector<Right> needed_rights(const Setup& setup) {
  const auto& options = setup.options;
  const auto& home = setup.session.namespace_name();
  const auto& pods = setup.pod_namespace;
  std::vector<Right> rights{
      {"get", "leases", options.lease, home, "no replica can lead"},
      {"update", "leases", options.lease, home, "no replica can lead"},
      {"create", "leases", "", home, "no replica can lead while the Lease is absent"},
      {"watch", "leases", options.lease, home, "standbys poll, and a handover takes up to a retry period",
       Verdict::warning},
      {"create", "events", "", pods, "no Events are recorded", Verdict::warning},
      {"get", "/version", "", "", "pressure is judged without a probe", Verdict::warning}};
  if (!options.settings.exclusive()) {
    for (const auto* verb : {"get", "update"})
      rights.push_back({verb, "leases", options.turn_lease(), home, "replicas may restart together"});
  }
  if (const auto& [elsewhere, name] = options.watch_lease; !name.empty())
    rights.push_back(
        {"get", "leases", name, elsewhere.empty() ? home : elsewhere, "--watch-lease does nothing"});
  // A StatefulSet's Role can name its pods.
  const auto pod = kube::own_pod().name;
  if (options.label_pod) rights.push_back({"patch", "pods", pod, pods, "--label-pod does nothing"});
  if (options.settings.evict_when_stuck)
    rights.push_back({"create", "pods/eviction", pod, pods, "--evict-when-stuck does nothing"});
  if (options.metrics_url.starts_with("https://")) {
    rights.push_back({"get", "/metrics", "", "",
                      "--metrics-url fails if the controller authorizes its readers", Verdict::warning});
  }
  return rights;
}

kube::ApiRequest review_request(const Right& right) {
  const auto slash = right.resource.find('/');
  const auto attributes =
      right.is_path()
          ? fmt::format(R"("nonResourceAttributes":{{"verb":"{}","path":"{}"}})", right.verb, right.resource)
          : fmt::format(R"("resourceAttributes":{{"verb":"{}","group":"{}","resource":"{}",)"
                        R"("subresource":"{}","name":{},"namespace":{}}})",
                        right.verb, right.group(), right.resource.substr(0, slash),
                        slash == std::string::npos ? "" : right.resource.substr(slash + 1),
                        json_quote(right.name), json_quote(right.namespace_name));
  return {.method = "POST",
          .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
          .body = R"({"spec":{)" + attributes + "}}"};
}

std::string describe(const Right& right) {
  return fmt::format("{} {}{}", right.verb, right.resource,
                     right.name.empty() ? "" : " \"" + right.name + "\"");
}

// The rule is JSON, which can be pasted into YAML. It names no pod, since the next one has another name.
std::string how_to_grant(const Right& right) {
  if (right.is_path()) {
    return fmt::format(
        R"(add to a ClusterRole bound to this user: {{"nonResourceURLs":["{}"],"verbs":["{}"]}})",
        right.resource, right.verb);
  }
  const bool named = right.resource == "leases" && !right.name.empty();
  return fmt::format(
      R"(add to a Role in "{}" bound to this user: {{"apiGroups":["{}"],"resources":["{}"],{}"verbs":["{}"]}})",
      right.namespace_name, right.group(), right.resource,
      named ? fmt::format(R"("resourceNames":["{}"],)", right.name) : "", right.verb);
}

// Before Kubernetes 1.27 everybody is forbidden to ask who they are, so a 403 alone proves nothing.
Findings judge_refusal(const kube::ApiReply& reply) {
  const auto says = [&](std::string_view text) { return reply.error.find(text) != std::string::npos; };
  if (reply.status == 401) {
    return {{Verdict::fault, reply.error, "log in again, or choose others with --kubeconfig or --context"}};
  }
  if (reply.status == 403 && says("cannot impersonate")) {
    return {{Verdict::fault, reply.error, "run doctor without --as in the controller's pod"}};
  }
  if (reply.status == 403 && says("system:anonymous")) {
    return {{Verdict::fault, "the API server sees no credentials",
             "give the context a user with a token, a certificate or a plugin"}};
  }
  return {{reply.status == 0 ? Verdict::fault : Verdict::warning,
           reply.status == 0 ? reply.error : "cannot ask who the user is: " + reply.error,
           remedy_for(reply.outcome)}};
}

}  // namespace

std::string remedy_for(Outcome outcome) {
  switch (outcome) {
    case Outcome::unreachable: return "check the server's address, the network and the credentials' source";
    case Outcome::denied: return "grant the right, or change the admission policy that refuses";
    case Outcome::throttled:
      return "API Priority and Fairness rejects this user: lower its load, or give it more with a FlowSchema";
    default: return "see whether the API server is well: kubectl get --raw '/readyz?verbose'";
  }
}

Findings check_credentials(const Setup& setup) {
  const auto reply = setup.session.call(
      {.method = "POST", .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews", .body = "{}"});
  const auto& cluster = setup.session.cluster();
  const auto user = Json::parse(reply.body)["status"]["userInfo"]["username"].text();
  auto findings =
      reply.outcome == Outcome::ok
          ? Findings{{.text = fmt::format("{} at {}, from {}", user, cluster.server, cluster.origin)}}
          : judge_refusal(reply);
  if (!cluster.verify_tls) {
    findings.push_back({Verdict::warning, "the server's certificate is not checked",
                        "replace insecure-skip-tls-verify with certificate-authority in the kubeconfig"});
  }
  return findings;
}

Findings check_rights(const Setup& setup) {
  Findings findings;
  std::vector<std::string> granted;
  for (const auto& right : needed_rights(setup)) {
    const auto reply = setup.session.call(review_request(right));
    if (reply.outcome != Outcome::ok) {
      findings.push_back({Verdict::fault,
                          fmt::format("cannot ask about {}: {}", describe(right), reply.error),
                          remedy_for(reply.outcome)});
      break;
    }
    if (Json::parse(reply.body)["status"]["allowed"].boolean().value_or(false)) {
      granted.push_back(describe(right));
    } else {
      findings.push_back({right.if_missing,
                          fmt::format("may not {}, so {}", describe(right), right.without_it),
                          how_to_grant(right)});
    }
  }
  if (!granted.empty())
    findings.insert(findings.begin(), {.text = fmt::format("may {}", fmt::join(granted, ", "))});
  return findings;
}

}  // namespace leasekeeper::cli::doctor
