#include "inject/traffic.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "inject/command_line.h"
#include "inject/error.h"
#include "inject/undo.h"

namespace leasekeeper::inject {
namespace {

constexpr auto role_label = "leasekeeper.io/role";

bool selects(const Node& service, const Node& workload) {
  const Node& selector = service["spec"]["selector"];
  return !selector.entries().empty() && may_share_namespace(namespace_of(service), namespace_of(workload)) &&
         has_labels(workload, selector, role_label);
}

// Prometheus scrapes each endpoint, so a standby's does no harm.
bool is_for_metrics(const Node& service) {
  const auto says_so = [](const Node& name) { return RE2::PartialMatch(name.text(), "metrics|prometheus"); };
  const auto& ports = service["spec"]["ports"].items();
  return says_so(service["metadata"]["name"]) ||
         (!ports.empty() && std::all_of(ports.begin(), ports.end(), [&](const Node& port) {
           return says_so(port["name"]) || says_so(port["targetPort"]);
         }));
}

std::vector<Node*> services_of(const Target& target) {
  std::vector<Node*> services;
  for (Node* object : target.manifests.objects()) {
    if (is_service(*object) && selects(*object, target.workload)) services.push_back(object);
  }
  return services;
}

struct Replicas {
  long fewest;
  long most;
};

Replicas replicas_of(const Target& target) {
  const auto& kind = target.workload["kind"].text();
  if (kind == "DaemonSet") return {2, 2};  // as many as there are nodes
  for (const Node* object : target.manifests.objects()) {
    if (!is_autoscaler(*object) || !may_share_namespace(namespace_of(*object), namespace_of(target.workload)))
      continue;
    const Node& spec = (*object)["spec"];
    const Node& scaled = spec["scaleTargetRef"];
    if (scaled["kind"].text() == kind && scaled["name"].text() == name_of(target.workload)) {
      return {spec["minReplicas"].integer_or(1), spec["maxReplicas"].integer_or(1)};
    }
  }
  const auto count = target.workload["spec"]["replicas"].integer_or(1);
  return {count, count};
}

// Otherwise a rollout would wait for a standby to become ready.
bool never_has_standby(const Target& target) {
  const bool is_deployment = target.workload["kind"].text() == "Deployment";
  return replicas_of(target).most <= 1 &&
         (!is_deployment || target.workload["spec"]["strategy"]["type"].text() == "Recreate");
}

void narrow_to_leader(Target& target, Node& service, const std::vector<Node*>& others) {
  if (service["spec"]["selector"][role_label]) return;
  for (const Node* other : others) {
    if (selects(service, *other)) {
      throw Refusal(
          fmt::format("{} must reach only the leader, but it also selects {}: narrow its selector, or give "
                      "--label-pod=false to leave it as it is",
                      id_of(service), id_of(*other)));
    }
  }
  const Node before = service;
  service.at("spec").at("selector").set(role_label, Node::string("leader"));
  annotate(service, injected_for_annotation, id_of(target.workload));
  record_undo(before, service);
  target.notice(
      fmt::format("{} now selects {}=leader: give the pods that run now that label, or it has no endpoint "
                  "until an injected pod leads",
                  id_of(service), role_label));
}

void route_to_leader(Target& target) {
  auto& settings = target.settings;
  auto services = services_of(target);
  // A headless Service gives each pod a name, standbys too.
  std::erase_if(services, [&](const Node* service) {
    return (*service)["spec"]["clusterIP"].text() == "None" ||
           (is_for_metrics(*service) && !settings.is_on("label-pod"));
  });
  const bool serves = !services.empty() || target.profile["serves"].is_true();

  if (serves && never_has_standby(target) && !settings.is_on("label-pod"))
    settings.offer("ready-when", "leading");
  if (settings.text("ready-when") == "leading") {
    if (never_has_standby(target)) return;
    throw Refusal(
        "--ready-when \"leading\": a standby would never be ready, so a rollout would never end: use one "
        "replica and the Recreate strategy, or --label-pod");
  }
  if (!serves) return;

  if (!settings.has("label-pod")) {
    target.notice(
        "so that its Service reaches only the leader, its Role may patch the namespace's pods; --mode proxy "
        "or "
        "--label-pod=false does without");
  }
  settings.offer("label-pod", "true");
  if (!settings.is_on("label-pod"))
    return target.notice("without --label-pod, a Service also reaches standbys, which answer nothing");
  if (services.empty())
    target.notice(
        fmt::format("its Service is not in the input: add {}: leader to that selector", role_label));
  auto others = target.manifests.objects();
  std::erase_if(others,
                [&](const Node* object) { return object == &target.workload || !is_workload(*object); });
  for (Node* service : services) narrow_to_leader(target, *service, others);
}

void spare_lone_replica(Target& target) {
  if (replicas_of(target).fewest > 1 || target.settings.has("max-outage")) return;
  target.settings.offer("max-outage", "0");
  const auto& more = target.profile["alone"].text();
  target.notice(fmt::format(
      "--max-outage=0, so it is not restarted after an API outage: a lone replica is down while it "
      "restarts{}. Run two replicas, or give --max-outage to accept that",
      more.empty() ? "" : ", and " + more));
}

}  // namespace

void check_not_webhook(const Target& target) {
  if (!target.is_exclusive()) return;
  for (const Node* service : services_of(target)) {
    for (const auto& webhook : target.manifests.webhooks()) {
      if (webhook.service != name_of(*service) ||
          !may_share_namespace(webhook.service_namespace, namespace_of(*service)))
        continue;
      throw Refusal(
          fmt::format("it is the backend of {}, through {}, and a standby or paused controller answers "
                      "nothing: give --mode proxy. Or give --mode always-on, with its own Lease as "
                      "--watch-lease instead of --lease",
                      webhook.owner, id_of(*service)));
    }
  }

  // The webhook itself may be registered from elsewhere, or at run time. A profile knows better.
  const auto& ports = target.container["ports"].items();
  const auto is_webhooks = [](const Node& port) {
    return port["name"].text().find("webhook") != std::string::npos;
  };
  const bool looks_so = !target.profile["images"] && (std::any_of(ports.begin(), ports.end(), is_webhooks) ||
                                                      CommandLine(target.container).has_on("webhook"));
  if (looks_so && !target.settings.has("mode")) {
    throw Refusal(
        "it seems to serve a webhook, and a standby or paused controller answers nothing: give "
        "--mode proxy or --mode always-on, or --mode exclusive if it serves none");
  }
}

void keep_answering(Target& target) {
  target.is_exclusive() ? route_to_leader(target) : spare_lone_replica(target);
}

std::string sign_of_data_plane(const Node& workload) {
  if (workload["kind"].text() == "DaemonSet") return "it is a DaemonSet";
  for (const auto& owner : workload["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == "DaemonSet") return "it belongs to a DaemonSet";
  }
  for (const auto& container : pod_of(workload)["spec"]["containers"].items()) {
    for (const auto& port : container["ports"].items()) {
      if (port["hostPort"].integer_or(0) != 0) return "it has a host port";
    }
  }
  return "";
}

}  // namespace leasekeeper::inject
