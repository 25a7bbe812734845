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

// A DaemonSet has as many replicas as there are nodes.
bool is_lone(const Node& workload) {
  return workload["kind"].text() != "DaemonSet" && workload["spec"]["replicas"].integer_or(1) <= 1;
}

// A rollout would wait for a standby to become ready.
void check_never_has_standby(const Node& workload) {
  const bool rolls =
      workload["kind"].text() == "Deployment" && workload["spec"]["strategy"]["type"].text() != "Recreate";
  if (is_lone(workload) && !rolls) return;
  throw Refusal(
      "with --ready-when=leading a standby would never be ready, so a rollout would never end: use one "
      "replica and the Recreate strategy, or give --ready-when=healthy --label-pod");
}

void narrow_to_leader(Target& target, Node& service) {
  if (service["spec"]["selector"][role_label]) return;
  for (const Node* other : target.manifests.objects()) {
    if (other != &target.workload && is_workload(*other) && selects(service, *other)) {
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
  const auto& settings = target.settings;
  if (settings.text("ready-when") == "leading") return check_never_has_standby(target.workload);
  auto services = services_of(target);
  // A headless Service gives each pod a name, standbys too.
  std::erase_if(services, [&](const Node* service) {
    return (*service)["spec"]["clusterIP"].text() == "None" ||
           (is_for_metrics(*service) && !settings.is_on("label-pod"));
  });
  if (settings.is_on("label-pod")) {
    target.notice(
        fmt::format("with --label-pod its Role may patch the namespace's pods. Any Service of its that is "
                    "not in the input "
                    "must select {}=leader",
                    role_label));
    for (Node* service : services) narrow_to_leader(target, *service);
  } else if (!services.empty() && !settings.has("label-pod")) {
    throw Refusal(fmt::format(
        "{} would also reach standbys, which answer nothing: give --label-pod, or --ready-when=leading for "
        "one replica with the Recreate strategy, or --label-pod=false to accept that",
        id_of(*services.front())));
  }
}

void spare_lone_replica(Target& target) {
  if (!is_lone(target.workload) || target.settings.has("max-outage")) return;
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
