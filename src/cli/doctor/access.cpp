// Who the credentials say we are, and what that user may do.
#include <fmt/format.h>

#include "cli/doctor/checks.h"
#include "kube/permissions.h"
#include "kube/pods.h"

namespace leasekeeper::cli::doctor {
namespace {

using kube::Permission;

// Such as "/version".
bool is_path(const Permission& permission) { return permission.resource.starts_with('/'); }

std::vector<Permission> permissions_to_check(const Setup& setup) {
  const auto& options = setup.options;
  auto all = kube::needed_permissions({.lease = options.settings.lease,
                                       .lease_namespace = setup.session.namespace_name(),
                                       .pod_namespace = setup.pod_namespace,
                                       .restart_lock = options.settings.policy().rolling_restarts,
                                       .watched_lease = options.watch_lease.name,
                                       .watched_namespace = options.watch_lease.namespace_name,
                                       .label_pod = options.settings.label_pod,
                                       .evict_pod = options.settings.evict_when_stuck});
  for (auto& permission : all) {
    // A StatefulSet's Role can name its pods.
    if (permission.resource.starts_with("pods")) permission.name = kube::own_pod().name;
  }
  // No Role can grant these.
  all.push_back({"get", "/version", "", "", "pressure is judged without a probe", true});
  if (options.metrics_url.starts_with("https://")) {
    all.push_back(
        {"get", "/metrics", "", "", "--metrics-url fails if the controller authorizes its readers", true});
  }
  return all;
}

kube::ApiRequest review_request(const Permission& permission) {
  const auto slash = permission.resource.find('/');
  const auto attributes =
      is_path(permission)
          ? fmt::format(R"("nonResourceAttributes":{{"verb":"{}","path":"{}"}})", permission.verb,
                        permission.resource)
          : fmt::format(R"("resourceAttributes":{{"verb":"{}","group":"{}","resource":"{}",)"
                        R"("subresource":"{}","name":{},"namespace":{}}})",
                        permission.verb, permission.group(), permission.resource.substr(0, slash),
                        slash == std::string::npos ? "" : permission.resource.substr(slash + 1),
                        json_quote(permission.name), json_quote(permission.namespace_name));
  return {.method = "POST",
          .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
          .body = R"({"spec":{)" + attributes + "}}"};
}

std::string in_words(const Permission& permission) {
  return fmt::format("{} {}{}", permission.verb, permission.resource,
                     permission.name.empty() ? "" : " \"" + permission.name + "\"");
}

// The rule is JSON, which can be pasted into YAML. It names no pod, since the next one has another name.
std::string how_to_grant(const Permission& permission) {
  if (is_path(permission)) {
    return fmt::format(
        R"(add to a ClusterRole bound to this user: {{"nonResourceURLs":["{}"],"verbs":["{}"]}})",
        permission.resource, permission.verb);
  }
  const bool named = permission.resource == "leases" && !permission.name.empty();
  return fmt::format(
      R"(add to a Role in "{}" bound to this user: {{"apiGroups":["{}"],"resources":["{}"],{}"verbs":["{}"]}})",
      permission.namespace_name, permission.group(), permission.resource,
      named ? fmt::format(R"("resourceNames":["{}"],)", permission.name) : "", permission.verb);
}

// Before Kubernetes 1.27 everybody is forbidden to ask who they are, so a 403 alone proves nothing.
Diagnoses judge_refusal(const kube::ApiReply& reply) {
  const auto says = [&](std::string_view text) { return reply.error.find(text) != std::string::npos; };
  if (reply.status == 401) {
    return {{Grade::fault, reply.error, "log in again, or choose others with --kubeconfig or --context"}};
  }
  if (reply.status == 403 && says("cannot impersonate")) {
    return {{Grade::fault, reply.error, "run doctor without --as in the controller's pod"}};
  }
  if (reply.status == 403 && says("system:anonymous")) {
    return {{Grade::fault, "the API server sees no credentials",
             "give the context a user with a token, a certificate or a plugin"}};
  }
  return {{reply.status == 0 ? Grade::fault : Grade::warning,
           reply.status == 0 ? reply.error : "cannot ask who the user is: " + reply.error,
           remedy_for(reply.outcome)}};
}

}  // namespace

std::string remedy_for(Outcome outcome) {
  switch (outcome) {
    case Outcome::unreachable: return "check the server's address, the network and the credentials' source";
    case Outcome::denied: return "grant the permission, or change the admission policy that refuses";
    case Outcome::rejected: return "change the admission policy or webhook that refuses";
    case Outcome::throttled:
      return "API Priority and Fairness rejects this user: lower its load, or give it more with a FlowSchema";
    default: return "see whether the API server is well: kubectl get --raw '/readyz?verbose'";
  }
}

kube::ApiReply review_self(Session& session) {
  return session.call(
      {.method = "POST", .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews", .body = "{}"});
}

std::string user_in(const kube::ApiReply& review) {
  return Json::parse(review.body)["status"]["userInfo"]["username"].text();
}

Diagnoses check_credentials(const Setup& setup) {
  const auto reply = review_self(setup.session);
  const auto& cluster = setup.session.cluster();
  const auto user = user_in(reply);
  auto findings =
      reply.outcome == Outcome::ok
          ? Diagnoses{{.text = fmt::format("{} at {}, from {}", user, cluster.server, cluster.origin)}}
          : judge_refusal(reply);
  if (!cluster.verify_tls) {
    findings.push_back({Grade::warning, "the server's certificate is not checked",
                        "replace insecure-skip-tls-verify with certificate-authority in the kubeconfig"});
  }
  return findings;
}

Diagnoses check_permissions(const Setup& setup) {
  Diagnoses findings;
  std::vector<std::string> granted;
  for (const auto& permission : permissions_to_check(setup)) {
    const auto reply = setup.session.call(review_request(permission));
    if (reply.outcome != Outcome::ok) {
      findings.push_back({Grade::fault,
                          fmt::format("cannot ask about {}: {}", in_words(permission), reply.error),
                          remedy_for(reply.outcome)});
      break;
    }
    if (Json::parse(reply.body)["status"]["allowed"].boolean().value_or(false)) {
      granted.push_back(in_words(permission));
    } else {
      findings.push_back({permission.optional ? Grade::warning : Grade::fault,
                          fmt::format("may not {}, so {}", in_words(permission), permission.without_it),
                          how_to_grant(permission)});
    }
  }
  if (!granted.empty())
    findings.insert(findings.begin(), {.text = fmt::format("may {}", fmt::join(granted, ", "))});
  return findings;
}

}  // namespace leasekeeper::cli::doctor
