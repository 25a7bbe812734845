#include "inject/proxy_mode.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/settings.h"
#include "inject/choice.h"
#include "inject/command_line.h"
#include "inject/election.h"
#include "inject/error.h"
#include "inject/probes.h"
#include "inject/profile.h"
#include "inject/sidecar.h"
#include "inject/traffic.h"
#include "kube/cluster.h"

namespace leasekeeper::inject {
namespace {

constexpr long most_keepers = 8;

bool is_token_mount(const Node& mount) {
  return mount["mountPath"].text() == kube::service_account_directory;
}

// Empty if the relay can be put in its way.
std::string why_left_alone(const Node& pod_spec, const Node& container) {
  if (CommandLine(container).has("--kubeconfig") || find_named(container["env"], "KUBECONFIG") != nullptr)
    return "it has a kubeconfig of its own, which does not lead to the relay; exclusive mode can share that";
  const auto& mounts = container["volumeMounts"].items();
  if (pod_spec["automountServiceAccountToken"].is_false() &&
      std::none_of(mounts.begin(), mounts.end(), is_token_mount))
    return "it has no token, so it holds no election";
  return "";
}

// A port need not be declared to be in use.
bool is_probed(const Node& workload, long port) {
  for (const auto* list : {"initContainers", "containers"}) {
    for (const auto& container : pod_of(workload)["spec"][list].items()) {
      for (const auto* probe : {"startupProbe", "livenessProbe", "readinessProbe"}) {
        for (const auto* kind : {"httpGet", "tcpSocket", "grpc"}) {
          if (container[probe][kind]["port"].text() == std::to_string(port)) return true;
        }
      }
    }
  }
  return false;
}

// Each keeper takes two ports.
long first_port(const Node& workload, const Settings& given) {
  if (!given.text("listen").empty()) return listen_port(given);
  for (long first = default_http_port;; first += 10'000) {
    bool is_free = true;
    for (long port = first; port < first + 2 * most_keepers; ++port)
      is_free &= user_of_port(workload, port).empty() && !is_probed(workload, port);
    if (is_free || first > 20'000) return first;
  }
}

void choose_form(Target& target) {
  auto& settings = target.settings;
  const bool has_hook = bool(target.container["lifecycle"]["postStart"]);
  const bool needs_parent =
      settings.has("entrypoint") || settings.has("restart-on-log") || settings.has("before-start");
  if (has_hook || needs_parent) {
    settings.offer("restart", "never");  // as in the hook form, the kubelet restarts it
  } else {
    settings.offer("hook", "true");
  }
  if (has_hook && target.container["command"].items().empty() && !settings.has("entrypoint")) {
    throw Refusal(
        fmt::format("its container {} has a postStart hook of its own, and no command: give --mode proxy and "
                    "--entrypoint, once "
                    "for each word of the image's ENTRYPOINT",
                    target.container["name"].text()));
  }
}

void set_variable(Node& container, const std::string& name, const std::string& value) {
  auto& variables = container.at("env");
  const auto own = std::find_if(variables.children.begin(), variables.children.end(),
                                [&](const Node& one) { return one["name"].text() == name; });
  if (own == variables.children.end()) return variables.append(variable(name, Node::string(value)));
  own->erase("valueFrom");
  own->set("value", Node::string(value));
}

// The keeper has taken over the container's own address and token by now.
void lead_to_relay(Target& target, long relay_port) {
  set_variable(target.container, "KUBERNETES_SERVICE_HOST", "127.0.0.1");
  set_variable(target.container, "KUBERNETES_SERVICE_PORT", std::to_string(relay_port));
  Node& mounts = target.container.at("volumeMounts");
  std::erase_if(mounts.children, is_token_mount);
  mounts.append(Node::mapping({{"name", Node::string(target.name)},
                               {"mountPath", Node::string(kube::service_account_directory)},
                               {"subPath", Node::string("serviceaccount")},
                               {"readOnly", Node::boolean(true)}}));
}

}  // namespace

void add_proxy_mode(Node& workload, const Settings& given, const Manifests& manifests,
                    std::vector<std::string>& notices, const std::function<long(Target&)>& add_keeper) {
  const auto notice = [&](const std::string& text) { notices.push_back(id_of(workload) + ": " + text); };
  const Node& spec = pod_of(workload)["spec"];
  if (spec["hostPID"].is_true() && !given.has("entrypoint"))
    return notice(
        "left alone: with hostPID it needs the sidecar form, so give --mode proxy and --entrypoint");
  if (spec["hostNetwork"].is_true() && !given.has("mode"))
    return notice(
        "left alone: with hostNetwork the keeper would take two ports of the node; --mode proxy accepts "
        "that");

  auto containers = choose_electors(workload, given);
  std::erase_if(containers, [&](const Node* container) {
    const auto why = why_left_alone(spec, *container);
    if (!why.empty())
      notice(fmt::format("its container {} is left alone: {}", (*container)["name"].text(), why));
    return !why.empty();
  });
  if (std::ssize(containers) > most_keepers)
    throw Refusal(fmt::format(
        "over {} of its containers may hold an election: name those that do with --container", most_keepers));

  Settings shared = given;
  if (const auto sign = sign_of_data_plane(workload, manifests);
      !sign.empty() && !given.has("mode") && !containers.empty()) {
    shared.offer("observe-only", "true");
    notice(fmt::format("{}, so it is only observed and never paused; --mode proxy changes that", sign));
  }
  shared.offer("mode", "proxy");
  shared.withdraw("listen");

  // Adding to the pod's spec moves its parts, but not the items of a list that stays as it is.
  const long first = first_port(workload, given);
  for (long index = 0; index < std::ssize(containers); ++index) {
    Target target{workload, *containers[index], profile_named("generic"), shared, manifests, notices};
    if (index > 0) target.name += fmt::format("-{}", index + 1);
    const long port = first + 2 * index;
    target.settings.offer("listen", fmt::format(":{}", port));
    target.settings.offer("proxy-listen", fmt::format("127.0.0.1:{}", port + 1));
    choose_form(target);
    carry_over_grace_period(target);
    const bool may_pause = !target.settings.is_on("observe-only");
    if (may_pause) take_liveness_url(target);
    reach_controller(target);
    const long keeper_port = add_keeper(target);
    if (may_pause) spare_paused_controller(target, keeper_port);
    lead_to_relay(target, port + 1);
    target.notice(fmt::format("proxy mode for the container {}, in the {} form",
                              target.container["name"].text(),
                              target.settings.is_on("hook") ? "hook" : "sidecar"));
  }
}

}  // namespace leasekeeper::inject
