#include "inject/proxy_mode.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "core/settings.h"
#include "inject/choice.h"
#include "inject/command_line.h"
#include "inject/election.h"
#include "inject/error.h"
#include "inject/metrics_page.h"
#include "inject/probes.h"
#include "inject/profile.h"
#include "inject/sidecar.h"
#include "inject/traffic.h"
#include "kube/cluster.h"

namespace leasekeeper::inject {
namespace {

constexpr long most_keepers = 8;
constexpr std::array proxy_variables{"HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"};

bool is_token_mount(const Node& mount) {
  return mount["mountPath"].text() == kube::service_account_directory;
}

// Empty if the relay can be put in its way.
std::string why_container_is_left_alone(const Node& pod_spec, const Node& container) {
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

long first_relay_port(const Settings& given, long first_port) {
  const auto address = given.text("proxy-listen");
  long port = first_port + 1;
  if (!address.empty() &&
      (!RE2::FullMatch(address, R"(127\.0\.0\.1:([1-9]\d{0,4}))", &port) || port == first_port))
    throw Refusal(
        fmt::format("--proxy-listen \"{}\": write 127.0.0.1:PORT, with a port of its own", address));
  return port;
}

// What rules the hook form out; empty if nothing does.
std::string why_not_hooked(const Node& pod_spec, const Node& container, const Settings& given) {
  if (pod_spec["shareProcessNamespace"].is_false()) return "shareProcessNamespace: false";
  if (container["lifecycle"]["postStart"]) return "a postStart hook of its own";
  if (!given.text("hook").empty() && !given.is_on("hook")) return "leasekeeper.io/hook: \"false\"";
  for (const std::string flag : {"entrypoint", "restart-on-log", "before-start"}) {
    if (!given.text(flag).empty()) return "--" + flag;
  }
  return "";
}

// The same annotations as Vault Agent's injector reads.
bool starts_vault_first(const Node& pod) {
  return RE2::FullMatch(annotation(pod, "vault.hashicorp.com/agent-init-first").text(),
                        "1|t|T|true|True|TRUE") &&
         !annotation(pod, "vault.hashicorp.com/agent-service-account-token-volume-name");
}

// Empty if these containers can get a keeper.
std::string why_pod_is_left_alone(const Node& pod, const std::vector<Node*>& containers,
                                  const Settings& given) {
  const Node& spec = pod["spec"];
  const bool has_entry_point = !given.text("entrypoint").empty();
  if (spec["hostPID"].is_true() && !has_entry_point)
    return "with hostPID it needs the sidecar form: give --entrypoint";
  if (spec["hostNetwork"].is_true() && !given.has("mode"))
    return "with hostNetwork the keeper would take two ports of the node; --mode proxy accepts that";
  if (starts_vault_first(pod)) {
    return "with agent-init-first, Vault Agent would look for its token before the keeper has copied it: "
           "give it a "
           "token volume of its own";
  }
  for (const Node* container : containers) {
    const auto why = why_not_hooked(spec, *container, given);
    if (why.empty() || !(*container)["command"].items().empty() || has_entry_point) continue;
    return fmt::format(
        "with {} its container {} needs the sidecar form, and has no command: give --entrypoint, once for "
        "each word "
        "of the image's ENTRYPOINT",
        why, (*container)["name"].text());
  }
  return "";
}

void choose_form(Target& target) {
  const bool is_hooked = why_not_hooked(target.pod_spec(), target.container, target.settings).empty();
  target.settings.withdraw("hook");
  // In the sidecar form too, it is the kubelet that restarts the controller.
  is_hooked ? target.settings.offer("hook", "true") : target.settings.offer("restart", "never");
}

void set_variable(Node& container, const std::string& name, const std::string& value) {
  auto& variables = container.at("env");
  const auto own = std::find_if(variables.children.begin(), variables.children.end(),
                                [&](const Node& one) { return one["name"].text() == name; });
  if (own == variables.children.end()) return variables.append(variable(name, Node::string(value)));
  own->erase("valueFrom");
  own->set("value", Node::string(value));
}

// A variable that is not set would leave a reference to it as written, which fabric8 refuses.
bool may_be_unset(const Node& variable) {
  const Node& source = variable["valueFrom"];
  return source["configMapKeyRef"]["optional"].is_true() || source["secretKeyRef"]["optional"].is_true();
}

// Some clients, such as fabric8, send even loopback to a proxy unless NO_PROXY names it. A list that comes
// from a ConfigMap or Secret is read under another name, and extended from there. One in envFrom cannot be
// seen.
void bypass_proxy(Node& container) {
  auto& variables = container.at("env").children;
  for (auto list = variables.begin(); list != variables.end(); ++list) {
    const auto name = (*list)["name"].text();
    const auto hosts = (*list)["value"].text();
    if ((name != "NO_PROXY" && name != "no_proxy") || may_be_unset(*list)) continue;
    if ((*list)["valueFrom"]) {
      list->set("name", Node::string("ORIGINAL_" + name));
      list = variables.insert(list + 1, variable(name, Node::string("$(ORIGINAL_" + name + "),127.0.0.1")));
    } else if (!RE2::PartialMatch(hosts, R"((^|,) *(\*|127\.0\.0\.1) *(,|$))")) {
      list->set("value", Node::string(hosts + (hosts.empty() ? "" : ",") + "127.0.0.1"));
    }
  }

  const auto is_set = [&](const char* name) { return find_named(container["env"], name) != nullptr; };
  const Node* lower_case = find_named(container["env"], "no_proxy");
  if (std::ranges::none_of(proxy_variables, is_set) || is_set("NO_PROXY")) return;
  if (!container["envFrom"].items().empty() || (lower_case != nullptr && may_be_unset(*lower_case))) return;
  set_variable(container, "NO_PROXY", lower_case != nullptr ? "$(no_proxy)" : "127.0.0.1");
}

// The keeper has taken over the container's own address and token by now.
void lead_to_relay(Target& target, long relay_port) {
  set_variable(target.container, "KUBERNETES_SERVICE_HOST", "127.0.0.1");
  for (const auto* name : {"KUBERNETES_SERVICE_PORT", "KUBERNETES_SERVICE_PORT_HTTPS"})
    set_variable(target.container, name, std::to_string(relay_port));
  bypass_proxy(target.container);
  Node& mounts = target.container.at("volumeMounts");
  std::erase_if(mounts.children, is_token_mount);
  mounts.append(Node::mapping({{"name", Node::string(target.account_volume())},
                               {"mountPath", Node::string(kube::service_account_directory)},
                               {"readOnly", Node::boolean(true)}}));
}

// The flags that all of a pod's keepers have.
Settings common_settings(const Node& workload, Settings settings) {
  // The annotation is the owner's word that the Lease is to be kept.
  if (settings_for(workload, {}).text("mode") == "proxy") settings.offer("on-deadline", "pause");
  for (const auto* flag : {"mode", "listen", "proxy-listen"}) settings.withdraw(flag);
  if (settings.text("share").empty()) settings.withdraw("share");
  settings.offer("mode", "proxy");
  settings.offer("fail-open", "true");
  return settings;
}

}  // namespace

void add_proxy_mode(Node& workload, const Settings& given, const Manifests& manifests,
                    std::vector<std::string>& notices, const std::function<long(Target&)>& add_keeper) {
  const auto notice = [&](const std::string& text) { notices.push_back(id_of(workload) + ": " + text); };
  const Node& spec = pod_of(workload)["spec"];
  auto containers = choose_electors(workload, given);
  std::erase_if(containers, [&](const Node* container) {
    const auto why = why_container_is_left_alone(spec, *container);
    if (!why.empty())
      notice(fmt::format("its container {} is left alone: {}", (*container)["name"].text(), why));
    return !why.empty();
  });
  if (std::ssize(containers) > most_keepers)
    throw Refusal(fmt::format(
        "over {} of its containers may hold an election: name those that do with --container", most_keepers));

  if (containers.empty()) return;
  if (const auto why = why_pod_is_left_alone(pod_of(workload), containers, given); !why.empty())
    return notice("left alone: " + why);

  Settings shared = common_settings(workload, given);
  if (const auto sign = sign_of_data_plane(workload); !sign.empty() && !given.has("mode")) {
    shared.offer("on-deadline", "pass");
    if (shared.text("on-deadline") == "pass")
      notice(fmt::format("{}, so it is never paused; --mode proxy changes that", sign));
  }

  // Adding to the pod's spec moves its parts, but not the items of a list that stays as it is.
  const long first = first_port(workload, given);
  for (long index = 0; index < std::ssize(containers); ++index) {
    Target target{workload, *containers[index], profile_named("generic"), shared, manifests, notices};
    if (index > 0) target.name += fmt::format("-{}", index + 1);
    const long port = first + 2 * index;
    const long relay_port = first_relay_port(given, first) + 2 * index;
    if (const auto user = user_of_port(workload, relay_port); !user.empty())
      throw Refusal(
          fmt::format("the container {} has port {} already: give --listen :PORT", user, relay_port));
    target.settings.offer("listen", fmt::format(":{}", port));
    target.settings.offer("proxy-listen", fmt::format("127.0.0.1:{}", relay_port));
    choose_form(target);
    carry_over_grace_period(target);
    if (const auto url = declared_metrics_url(pod_of(workload), target.container); !url.empty())
      target.settings.offer("found-metrics-url", url);
    const bool may_pause =
        !target.settings.is_on("observe-only") && target.settings.text("on-deadline") != "pass";
    if (may_pause) take_liveness_url(target);
    reach_controller(target);
    const long keeper_port = add_keeper(target);
    if (may_pause) spare_paused_controller(target, keeper_port);
    lead_to_relay(target, relay_port);
    target.notice(fmt::format("proxy mode for the container {}, in the {} form",
                              target.container["name"].text(),
                              target.settings.is_on("hook") ? "hook" : "sidecar"));
    if (CommandLine(target.container).election_switch() == false)
      target.notice(
          "its own election is off, so every replica works; with --mode exclusive the keeper holds one");
  }
}

}  // namespace leasekeeper::inject
