#include "inject/sidecar.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "core/settings.h"
#include "inject/command_line.h"
#include "inject/error.h"
#include "inject/inject.h"
#include "inject/resources.h"
#include "kube/cluster.h"
#include "yaml/reader.h"

namespace leasekeeper::inject {
namespace {

const std::string service_account_token = kube::service_account_directory + std::string("/token");
constexpr long unprivileged_user = 65532;

// In memory, since a node's disk may be noexec, and an emptyDir there keeps the cluster autoscaler from
// draining it.
constexpr auto volume_text = "{medium: Memory, sizeLimit: 48Mi}";
constexpr auto account_volume_text = "{medium: Memory, sizeLimit: 8Mi}";

// The hook holds the controller's container back until the shim has been copied. With a startup probe
// instead, a kubelet 1.35 that has restarted may never restart that container.
constexpr auto container_text = R"(
name: @NAME@
image:
imagePullPolicy: IfNotPresent
restartPolicy: Always
args:
- run
env:
- {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
- {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
- {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
ports:
- {name: @NAME@, containerPort: @PORT@}
lifecycle: {postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, --url=http://127.0.0.1:@PORT@/healthz]}}}
livenessProbe: {httpGet: {path: /healthz, port: @PORT@}, timeoutSeconds: 5}
readinessProbe: {httpGet: {path: /readyz, port: @PORT@}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  capabilities: {drop: [ALL]}
)";

// A Deployment sets the first label, and a StatefulSet or DaemonSet the second. One that is absent reads as
// empty.
constexpr auto revision_variables = R"yaml(
- {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
- {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
- {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
)yaml";

constexpr auto memory_limit_variable =
    "{name: LEASEKEEPER_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}";

// They decide which API server the controller talks to, and by which way.
constexpr std::array route_variables{"KUBERNETES_SERVICE_HOST",
                                     "KUBERNETES_SERVICE_PORT",
                                     "HTTPS_PROXY",
                                     "https_proxy",
                                     "NO_PROXY",
                                     "no_proxy"};

// The kubelet expands $(NAME), and turns $$ into $.
Node literal(const std::string& text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '$' && (text[at + 1] == '$' || text[at + 1] == '(')) escaped += '$';
    escaped += text[at];
  }
  return Node::string(escaped);
}

long whole_number(const std::string& flag, const std::string& value, const std::string& digits) {
  if (digits.empty() || digits.size() > 10 || digits.find_first_not_of("0123456789") != std::string::npos) {
    throw Refusal(fmt::format("--{} \"{}\": a whole number is needed", flag, value));
  }
  return std::stol(digits);
}

Node shared_mount(const Target& target) {
  return Node::mapping(
      {{"name", Node::string(target.name)}, {"mountPath", Node::string(target.settings.text("share"))}});
}

// Returns the path of the binary in it.
std::string add_shared_volume(Target& target) {
  target.settings.offer("share", "/run/leasekeeper");
  const auto share = target.settings.text("share");
  if (!share.starts_with('/')) throw Refusal(fmt::format("--share \"{}\": give an absolute path", share));
  for (const auto& name : {target.name, target.account_volume()}) {
    if (find_named(target.pod_spec()["volumes"], name) != nullptr)
      throw Refusal(fmt::format("it has a volume named {} already: rename it", name));
  }
  for (const auto& mount : target.container["volumeMounts"].items()) {
    if (mount["mountPath"].text() == share)
      throw Refusal(fmt::format("it has a mount at {} already: give --share with another path", share));
  }
  target.container.at("volumeMounts").append(shared_mount(target));
  pod_spec_of(target.workload)
      .at("volumes")
      .append(
          Node::mapping({{"name", Node::string(target.name)}, {"emptyDir", yaml::read_yaml(volume_text)}}));
  return share + "/leasekeeper";
}

// For the keeper's copy of the service account's files. It is no subPath of the shared volume, because other
// injectors copy a token's mount and drop that. Returns the keeper's mount.
Node add_account_volume(Target& target) {
  const Node name = Node::string(target.account_volume());
  pod_spec_of(target.workload)
      .at("volumes")
      .append(Node::mapping({{"name", name}, {"emptyDir", yaml::read_yaml(account_volume_text)}}));
  return Node::mapping(
      {{"name", name}, {"mountPath", Node::string(target.settings.text("share") + "/serviceaccount")}});
}

void wrap_command(Target& target) {
  const auto shim = {literal(add_shared_volume(target)), Node::string("shim"), Node::string("--")};
  const auto entry_point = target.settings.list("entrypoint");
  const bool has_none = entry_point == std::vector<std::string>{"none"};
  const bool has_args = !target.container["args"].items().empty();
  Node& command = target.container.at("command");
  if (command.items().empty() && !has_none) {
    for (const auto& word : entry_point) command.append(literal(word));
  }
  if (command.items().empty() && !(has_none && has_args)) {
    throw Refusal(
        "its container has no command, and the image's entry point is not known: give --entrypoint, once "
        "for each word of its ENTRYPOINT, and of its CMD if the container has no args; or --entrypoint none "
        "if its args are the whole command");
  }
  auto words = command.items();
  words.insert(words.begin(), shim);
  if (command.items().empty()) command.append(words.front());  // which makes it a list
  command.children = std::move(words);
}

void add_hook(Target& target) {
  Node command =
      Node::sequence({Node::string(add_shared_volume(target)), Node::string("shim"), Node::string("--hook")});
  command.flow = true;
  target.container.at("lifecycle").at("postStart").at("exec").set("command", std::move(command));
}

// As a variable, which a flag overrides.
void pass_as_variable(const std::string& flag, const std::vector<std::string>& values, Node& sidecar) {
  std::string lines;
  for (const auto& value : values) lines += (lines.empty() ? "" : "\n") + value;
  sidecar.at("env").append(variable(variable_name(flag), literal(lines)));
}

// With those that their values refer to, which the kubelet looks for among the earlier ones.
void share_route_variables(const Target& target, Node& sidecar) {
  const auto& variables = target.container["env"].items();
  std::vector<const Node*> shared;
  std::string values;
  for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
    const auto& name = (*variable)["name"].text();
    const bool needed = std::count(route_variables.begin(), route_variables.end(), name) > 0 ||
                        values.find("$(" + name + ")") != std::string::npos;
    if (!needed || find_named(sidecar["env"], name) != nullptr) continue;
    shared.push_back(&*variable);
    values += (*variable)["value"].text();
  }
  std::for_each(shared.rbegin(), shared.rend(),
                [&](const Node* variable) { sidecar.at("env").append(*variable); });
}

void share_file(const Target& target, const std::string& file, Node& sidecar) {
  bool mounted = false;
  for (Node mount : target.container["volumeMounts"].items()) {
    auto path = mount["mountPath"].text();
    if (!path.ends_with('/')) path += '/';
    if (!(file + "/").starts_with(path)) continue;
    // The kubelet puts the usual token on top of a wider mount, such as the host's /var/run.
    if (file == service_account_token && !path.starts_with("/var/run/secrets/")) continue;
    mount.set("readOnly", Node::boolean(true));
    sidecar.at("volumeMounts").append(std::move(mount));
    mounted = true;
  }

  const Node& automount = target.pod_spec()["automountServiceAccountToken"];
  if (!mounted && (target.settings.has("kubeconfig") || (automount && !automount.is_true()))) {
    throw Refusal(fmt::format(
        "the keeper would have no credentials: mount a volume that holds {} in the controller's container",
        file));
  }
}

// The keeper reaches the API server as the controller does.
void share_credentials(const Target& target, Node& sidecar) {
  share_route_variables(target, sidecar);
  // They may hold such variables too, and here the controller has no way to the API server but the keeper's.
  if (const Node& sources = target.container["envFrom"]; target.is_proxied() && !sources.items().empty())
    sidecar.set("envFrom", sources);
  share_file(target, target.settings.text("kubeconfig", service_account_token), sidecar);
}

// OpenShift's anyuid refuses a seccomp profile, and Pod Security demands one only of a pod that has one
// already.
void match_seccomp(const Target& target, Node& security) {
  if (target.pod_spec()["securityContext"]["seccompProfile"] ||
      target.container["securityContext"]["seccompProfile"])
    security.set("seccompProfile", yaml::read_yaml("{type: RuntimeDefault}"));
}

// Signals and the controller's private files take its user. Otherwise the image's own will do.
void choose_user(const Target& target, Node& security) {
  const Node& of_pod = target.pod_spec()["securityContext"]["runAsUser"];
  long user = target.container["securityContext"]["runAsUser"].integer_or(of_pod.integer_or(-1));
  if (const auto given = target.settings.text("run-as-user"); !given.empty()) {
    user = whole_number("run-as-user", given, given);
  } else if (!target.attaches() && !target.settings.has("kubeconfig")) {
    user = of_pod.integer_or(-1) == 0 ? unprivileged_user : -1;
  }
  if (user < 0 && target.attaches()) {
    throw Refusal(
        "only the controller's own user may signal it, and the manifest has no runAsUser: give --run-as-user "
        "with the UID of its image");
  }
  if (user >= 0) security.set("runAsUser", Node::number(user));
  if (user == 0) security.set("runAsNonRoot", Node::boolean(false));
}

}  // namespace

void reach_controller(Target& target) {
  if (!target.attaches() && !target.settings.is_on("hook")) return wrap_command(target);
  if (target.pod_spec()["hostPID"].is_true()) {
    throw Refusal(
        "--attach needs shareProcessNamespace, which a pod with hostPID cannot have: use the sidecar form");
  }
  if (!target.attaches()) add_hook(target);
  pod_spec_of(target.workload).set("shareProcessNamespace", Node::boolean(true));
}

void share_kubeconfig(Target& target) {
  const Node* variable = find_named(target.container["env"], "KUBECONFIG");
  const auto file = CommandLine(target.container)
                        .value("--kubeconfig")
                        .value_or(variable != nullptr ? (*variable)["value"].text() : "");
  if (!file.empty()) target.settings.offer("kubeconfig", file);
  const auto shared = target.settings.text("kubeconfig");
  if (RE2::PartialMatch(shared, R"(\$\(|:)") ||
      (shared.empty() && variable != nullptr && (*variable)["valueFrom"])) {
    throw Refusal(
        "the manifest does not tell the path of its kubeconfig, which the keeper must share: give one file "
        "in the annotation leasekeeper.io/kubeconfig");
  }
}

std::vector<std::string> run_words(const Settings& settings) {
  std::vector<std::string> words;
  for (const auto& [flag, values] : settings.for_run()) {
    for (const auto& value : values) {
      const bool is_switch =
          RE2::FullMatch(flag, "label-pod|evict-when-stuck|pause-on-pressure|hook|observe-only|fail-open");
      words.push_back(is_switch && value == "true" ? "--" + flag : fmt::format("--{}={}", flag, value));
    }
  }
  return words;
}

void update_sidecar(Node& sidecar, const Node& pod_spec, const Settings& settings) {
  if (!settings.text("image").empty()) sidecar.set("image", Node::string(settings.text("image")));
  set_given_resources(sidecar, pod_spec, settings);
}

long listen_port(const Settings& settings) {
  const auto address = settings.text("listen", ":" + std::to_string(default_http_port));
  const auto colon = address.rfind(':');
  const auto host = address.substr(0, colon);
  const auto port = whole_number("listen", address, address.substr(colon + 1));
  if (port == 0 || (!host.empty() && host != "0.0.0.0" && host != "[::]")) {
    throw Refusal(fmt::format("--listen \"{}\": the kubelet must reach it, so write :PORT", address));
  }
  return port;
}

std::string user_of_port(const Node& workload, long port) {
  for (const auto* list : {"initContainers", "containers"}) {
    for (const auto& container : pod_of(workload)["spec"][list].items()) {
      for (const auto& declared : container["ports"].items()) {
        if (declared["containerPort"].integer_or(0) == port) return container["name"].text();
      }
    }
  }
  return "";
}

long add_sidecar(Target& target) {
  const auto port = listen_port(target.settings);
  if (const auto user = user_of_port(target.workload, port); !user.empty())
    throw Refusal(fmt::format("the container {} has port {} already: give --listen :PORT", user, port));

  std::string text = container_text;
  RE2::GlobalReplace(&text, "@NAME@", target.name);
  RE2::GlobalReplace(&text, "@PORT@", std::to_string(port));
  Node sidecar = yaml::read_yaml(text);
  sidecar.set("image", Node::string(target.settings.text("image", default_image)));
  fit_resources(sidecar, target.pod_spec(), target.settings);
  if (target.pod_spec()["hostNetwork"].is_true()) {
    target.notice(
        fmt::format("with hostNetwork the keeper takes port {} of the node; --listen moves it", port));
  }

  // Left to itself, a keeper with a kubeconfig takes the context's namespace, where the controller took the
  // pod's.
  if (target.settings.text("namespace").empty() && !target.is_proxied()) {
    sidecar.at("env").append(variable("LEASEKEEPER_NAMESPACE", Node::string("$(POD_NAMESPACE)")));
  }
  if (target.attaches()) {
    // A preStop hook's `pkill -f NAME` would match any argument that holds the name, such as the Lease's.
    for (const auto& [flag, values] : target.settings.for_run()) pass_as_variable(flag, values, sidecar);
    // Nothing has to wait for this keeper, and it takes a pod out of service only to drain it.
    sidecar.erase("lifecycle");
    sidecar.at("readinessProbe").at("httpGet").set("path", Node::string("/in-service"));
  } else {
    for (const auto& word : run_words(target.settings)) sidecar.at("args").append(literal(word));
    sidecar.at("volumeMounts").append(shared_mount(target));
  }
  if (target.is_proxied()) {
    // The controller's own stays. One that has it may be serving, and is drained before a restart.
    sidecar.at("readinessProbe").at("httpGet").set("path", Node::string("/in-service"));
    if (!target.container["readinessProbe"]) sidecar.erase("readinessProbe");
    sidecar.at("env").append(yaml::read_yaml(memory_limit_variable));
    sidecar.at("volumeMounts").append(add_account_volume(target));
  } else if (!target.attaches()) {
    pass_as_variable("on-crash-loop", {"exit"}, sidecar);
  }
  if (target.is_exclusive()) {
    for (const auto& one : yaml::read_yaml(revision_variables).children) sidecar.at("env").append(one);
  }
  for (const auto& [flag, values] : target.probe_timings.for_run()) pass_as_variable(flag, values, sidecar);
  share_credentials(target, sidecar);
  choose_user(target, sidecar.at("securityContext"));
  match_seccomp(target, sidecar.at("securityContext"));
  pod_spec_of(target.workload).at("initContainers").append(std::move(sidecar));
  editable_pod_of(target.workload).at("metadata").at("labels").set(sidecar_label, Node::string("true"));
  return port;
}

}  // namespace leasekeeper::inject
