#include "inject/sidecar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "inject/command_line.h"
#include "inject/error.h"
#include "inject/inject.h"
#include "inject/yaml/reader.h"

namespace leasekeeper::inject {
namespace {

constexpr auto service_account_token = "/var/run/secrets/kubernetes.io/serviceaccount/token";
constexpr long unprivileged_user = 65532;

// There is no CPU limit, because a throttled keeper renews late.
constexpr auto container_text = R"(
name: leasekeeper
image:
imagePullPolicy: IfNotPresent
restartPolicy: Always
args:
- run
env:
- {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
- {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
ports:
- {name: leasekeeper}
startupProbe: {httpGet: {path: /healthz}, periodSeconds: 1, failureThreshold: 60}
livenessProbe: {httpGet: {path: /healthz}, timeoutSeconds: 5}
readinessProbe: {httpGet: {path: /readyz}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 64Mi}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
)";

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

Node shared_mount(const Settings& settings) {
  return Node::mapping(
      {{"name", Node::string(sidecar_name)}, {"mountPath", Node::string(settings.text("share"))}});
}

void wrap_command(Target& target) {
  target.settings.offer("share", "/run/leasekeeper");
  const auto share = target.settings.text("share");
  if (!share.starts_with('/')) throw Refusal(fmt::format("--share \"{}\": give an absolute path", share));
  if (find_named(target.pod_spec()["volumes"], sidecar_name) != nullptr) {
    throw Refusal("it has a volume named leasekeeper already: rename it");
  }

  Node& command = target.container.at("command");
  if (command.items().empty()) {
    for (const auto& word : target.settings.list("entrypoint")) command.append(literal(word));
  }
  if (command.items().empty()) {
    throw Refusal(
        "its container has no command, and the image's entry point is not known: give --entrypoint, once "
        "for each word of its ENTRYPOINT, and of its CMD if the container has no args");
  }
  const auto shim = {literal(share + "/leasekeeper"), Node::string("shim"), Node::string("--")};
  command.children.insert(command.children.begin(), shim);

  target.container.at("volumeMounts").append(shared_mount(target.settings));
  pod_spec_of(target.workload).at("volumes").append(read_yaml("name: leasekeeper\nemptyDir: {}"));
}

long listen_port(const Target& target) {
  const auto address = target.settings.text("listen", ":4040");
  const auto colon = address.rfind(':');
  const auto host = address.substr(0, colon);
  const auto port = whole_number("listen", address, address.substr(colon + 1));
  if (port == 0 || (!host.empty() && host != "0.0.0.0" && host != "[::]")) {
    throw Refusal(fmt::format("--listen \"{}\": the kubelet must reach it, so write :PORT", address));
  }
  for (const auto* list : {"initContainers", "containers"}) {
    for (const auto& container : target.pod_spec()[list].items()) {
      for (const auto& declared : container["ports"].items()) {
        if (declared["containerPort"].integer_or(0) != port) continue;
        throw Refusal(fmt::format("the container {} has port {} already: give --listen :PORT",
                                  container["name"].text(), port));
      }
    }
  }
  return port;
}

// A preStop hook's `pkill -f NAME` would match any argument that holds the name, such as the Lease's.
void pass_as_variables(const Settings& settings, Node& sidecar) {
  for (const auto& [flag, values] : settings.for_run()) {
    std::string name = "LEASEKEEPER_", lines;
    for (const unsigned char letter : flag)
      name += static_cast<char>(letter == '-' ? '_' : std::toupper(letter));
    for (const auto& value : values) lines += (lines.empty() ? "" : "\n") + value;
    sidecar.at("env").append(Node::mapping({{"name", Node::string(name)}, {"value", literal(lines)}}));
  }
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

// The keeper reaches the API server as the controller does.
void share_credentials(const Target& target, Node& sidecar) {
  share_route_variables(target, sidecar);
  const auto file = target.settings.text("kubeconfig", service_account_token);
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
  if (!target.attaches()) return wrap_command(target);
  if (target.pod_spec()["hostPID"].is_true()) {
    throw Refusal(
        "--attach needs shareProcessNamespace, which a pod with hostPID cannot have: use the sidecar form");
  }
  pod_spec_of(target.workload).set("shareProcessNamespace", Node::boolean(true));
}

void share_kubeconfig(Target& target) {
  const Node* variable = find_named(target.container["env"], "KUBECONFIG");
  const auto file = CommandLine(target.container)
                        .value("--kubeconfig")
                        .value_or(variable != nullptr ? (*variable)["value"].text() : "");
  if (file.find("$(") != std::string::npos ||
      (file.empty() && variable != nullptr && (*variable)["valueFrom"])) {
    throw Refusal(
        "the manifest does not tell the path of its kubeconfig, which the keeper must share: write the path "
        "out");
  }
  if (!file.empty()) target.settings.offer("kubeconfig", file);
}

std::vector<std::string> run_words(const Settings& settings) {
  std::vector<std::string> words;
  for (const auto& [flag, values] : settings.for_run()) {
    for (const auto& value : values) {
      const bool is_switch = flag == "label-pod" || flag == "evict-when-stuck" || flag == "pause-on-pressure";
      words.push_back(is_switch && value == "true" ? "--" + flag : fmt::format("--{}={}", flag, value));
    }
  }
  return words;
}

void add_sidecar(Target& target) {
  Node sidecar = read_yaml(container_text);
  sidecar.set("image", Node::string(target.settings.text("image", default_image)));

  const auto port = listen_port(target);
  sidecar.at("ports").children.front().set("containerPort", Node::number(port));
  for (const auto* probe : {"startupProbe", "livenessProbe", "readinessProbe"}) {
    sidecar.at(probe).at("httpGet").set("port", Node::number(port));
  }
  if (target.pod_spec()["hostNetwork"].is_true()) {
    target.notice(
        fmt::format("with hostNetwork the keeper takes port {} of the node; --listen moves it", port));
  }

  if (target.attaches()) {
    pass_as_variables(target.settings, sidecar);
    // Nothing has to wait for this keeper, and it must not take a healthy pod out of service.
    sidecar.erase("startupProbe");
    sidecar.erase("readinessProbe");
  } else {
    for (const auto& word : run_words(target.settings)) sidecar.at("args").append(literal(word));
    sidecar.at("volumeMounts").append(shared_mount(target.settings));
  }
  share_credentials(target, sidecar);
  choose_user(target, sidecar.at("securityContext"));
  pod_spec_of(target.workload).at("initContainers").append(std::move(sidecar));
}

}  // namespace leasekeeper::inject
