// The label, on a real API server that has no node.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "chart/chart.h"
#include "cli/run_options.h"
#include "e2e/commands.h"
#include "inject/injection.h"
#include "support/control_plane.h"

namespace leasekeeper::support {
namespace {

Finished install(const Site& site, const Words& flags) {
  const auto kubeconfig = site.api().write_kubeconfig(site.directory() + "/admin", site.api().url(),
                                                      site.api().admin_token(), site.name_space());
  return run(Words{"helm", "upgrade", "--install", "fleet", "charts/leasekeeper"} + flags,
             {{"KUBECONFIG", kubeconfig}, {"HOME", site.directory()}});
}

// Each part is entries of a flow mapping. The first container's go in `container`, and `more` follows it.
struct Shape {
  std::string container, spec, metadata, more;

  std::string text(const std::string& label = "true") const {
    return fmt::format(R"({{apiVersion: v1, kind: Pod,
metadata: {{name: p, labels: {{leasekeeper.io/inject: "{}"}}, {}}},
spec: {{serviceAccountName: controller, containers: [{{name: a, image: a, {}}}, {}], {}}}}}
)",
                       label, metadata, container, more, spec);
  }
};

// The token's volume has a random name, and is added before the policy's volume but after inject's.
std::string canonical(const Json& value, const std::string& key = "") {
  Words parts;
  for (const auto& [name, member] : value.members()) parts.push_back(name + ":" + canonical(member, name));
  for (const auto& item : value.items()) parts.push_back(canonical(item));
  auto text = value.dump();
  if (key == "volumes") std::ranges::sort(parts);
  if (!parts.empty()) text = fmt::format("({})", fmt::join(parts, ","));
  RE2::GlobalReplace(&text, "kube-api-access-.{5}", "token");
  return text;
}

struct Cluster {
  Cluster() {
    const auto installed = install(site, {"--set=injector.enabled=true"});
    REQUIRE_MESSAGE(installed.status == 0, installed.errors);
    EVENTUALLY(admit(Shape{}.text())["spec"]["initContainers"]);
  }

  Response post(const std::string& manifest, const std::string& query = "?dryRun=All") const {
    auto request = site.api().request("POST", site.path("pods") + query, "---\n" + manifest);
    std::ranges::replace(request.headers, std::string("Content-Type: application/json"),
                         "Content-Type: application/yaml");
    return fetch(request);
  }

  Json admit(const std::string& manifest, const std::string& query = "?dryRun=All") const {
    const auto response = post(manifest, query);
    REQUIRE_MESSAGE(response.ok(), response.body);
    return response.json();
  }

  // Returns it.
  Json check_same_pod(const Shape& shape) const {
    CAPTURE(shape.text());
    Json by_policy = admit(shape.text());
    CAPTURE(by_policy["metadata"]["annotations"].dump());
    CHECK(by_policy["metadata"]["labels"]["leasekeeper.io/sidecar"].text() == "true");
    CHECK(canonical(by_policy["spec"]) == canonical(admit(transform(shape.text()).text)["spec"]));
    return by_policy;
  }

  ControlPlane control_plane{{"--feature-gates=MutatingAdmissionPolicy=true",
                              "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}};
  Site site{control_plane.api()};
};

const std::string elects = "args: [--leader-election]";
const std::string own_hook = "lifecycle: {postStart: {exec: {command: [warm]}}}";

const std::string guaranteed = "resources: {limits: {cpu: '1', memory: 1Gi}, requests: {cpu: 1000m}}";

std::string annotated(const std::string& name, const std::string& value) {
  return fmt::format("annotations: {{leasekeeper.io/{}: {}}}", name, json_quote(value));
}

std::string from_key(const std::string& name, bool optional = false) {
  return fmt::format("{{name: {}, valueFrom: {{secretKeyRef: {{name: s, key: k, optional: {}}}}}}}", name,
                     optional);
}

const std::vector<Shape> handled{
    {},
    {"command: [/a], args: [--x], env: [{name: A, value: b}], volumeMounts: [{name: v, mountPath: /v}]",
     "volumes: [{name: v, emptyDir: {}}], initContainers: [{name: first, image: i}], "
     "terminationGracePeriodSeconds: 1"},
    {"livenessProbe: {httpGet: {port: 8081, path: /healthz}}, readinessProbe: {httpGet: {port: 8081}}, "
     "startupProbe: {tcpSocket: {port: 1}}"},
    {"ports: [{name: h, containerPort: 9}], livenessProbe: {timeoutSeconds: 9, httpGet: "
     "{port: h, path: 'a?b=c', scheme: HTTPS, host: localhost, httpHeaders: [{name: A, value: b}]}}"},
    {"livenessProbe: {exec: {command: [check, now]}}, lifecycle: {preStop: {exec: {command: [bye]}}}"},
    {"livenessProbe: {grpc: {port: 9}}"},
    {"command: [/a], " + own_hook},
    {"ports: [{containerPort: 4043}]"},
    {"readinessProbe: {tcpSocket: {port: 4041}}, startupProbe: {grpc: {port: 14040}}"},
    {"ports: [{containerPort: 80, hostPort: 80}], livenessProbe: {httpGet: {port: 80}}"},
    {"ports: [{containerPort: 80, hostPort: 80}], livenessProbe: {httpGet: {port: 80}}", "",
     annotated("on-deadline", "auto")},
    {"ports: [{name: https-metrics, containerPort: 9}], livenessProbe: {httpGet: {port: 80}}", "",
     annotated("on-deadline", "pass")},
    {"command: [/a, --metrics-bind-address], args: ['[::1]:8443'], ports: [{name: metrics, containerPort: "
     "9}]"},
    {"args: ['--metrics-addr=:99999']", "",
     "annotations: {prometheus.io/port: '81', prometheus.io/path: /$(a), prometheus.io/scheme: https}"},
    {"ports: [{containerPort: 81}]", "", "annotations: {prometheus.io/port: '81'}", "{name: b, image: b}"},
    {"livenessProbe: {exec: {command: [check]}}", "", "annotations: {leasekeeper.io/observe-only: 'true'}"},
    {"envFrom: [{configMapRef: {name: c, optional: true}}, {prefix: A, secretRef: {name: s}}]"},
    {"resources: {limits: {cpu: 100m}}"},
    {"", "resources: {requests: {cpu: 5m, memory: 20Mi}, limits: {memory: 40Mi}}"},
    {"", "", "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: u}]"},
    {"", "hostNetwork: true", "annotations: {leasekeeper.io/mode: proxy}"},
    {"", "securityContext: {runAsUser: 0}, shareProcessNamespace: true", "", "{name: b, image: b}"},
    {"command: [/a]", "shareProcessNamespace: false"},
    {"args: [/a]", "hostPID: true", annotated("entrypoint", "none")},
    {own_hook, "", annotated("entrypoint", "/a\n$(B)\n")},
    {"", "securityContext: {seccompProfile: {type: RuntimeDefault}}"},
    {"securityContext: {seccompProfile: {type: RuntimeDefault}}", "", annotated("run-as-user", "0")},
    {guaranteed, "initContainers: [{name: first, image: i}]"},
    {guaranteed, "", annotated("resources", "limits.cpu=1,requests.memory=64Mi,limits.memory=1G")},
    {"", "resources: {requests: {memory: 1Gi}}", annotated("resources", "requests.memory=40Mi")},
    {"command: [/a]", "", annotated("hook", "false")},
    {"livenessProbe: {httpGet: {port: 80, path: '/a%20b$(C)'}}", "", annotated("stop-timeout", "")},
    {"", "",
     "annotations: {leasekeeper.io/mode: proxy, leasekeeper.io/on-deadline: stop, leasekeeper.io/skipped: "
     "once}"},
    {"env: [{name: KUBERNETES_SERVICE_PORT, value: '1'}, " + from_key("KUBERNETES_SERVICE_HOST") + "]"},
    {"env: [{name: HTTPS_PROXY, value: 'http://p'}]"},
    {"env: [{name: ALL_PROXY, value: 'http://p'}, {name: no_proxy, value: .svc}]"},
    {"env: [{name: HTTPS_PROXY, value: 'http://p'}], envFrom: [{configMapRef: {name: c}}]"},
    {"env: [{name: NO_PROXY, value: 'a, 127.0.0.1'}, {name: no_proxy}]"},
    {"env: [" + from_key("no_proxy") + ", {name: A, value: $(no_proxy)}, " + from_key("NO_PROXY") + "]"},
    {"env: [{name: HTTPS_PROXY, value: 'http://p'}, " + from_key("no_proxy", true) + "]"},
    {"", "securityContext: {runAsUser: 7, fsGroup: 7}"},
    {"env: [{name: HTTPS_PROXY, value: 'http://p'}, {name: NO_PROXY, valueFrom: {configMapKeyRef: {name: c, "
     "key: k}}}]"},
    {"", "",
     "annotations: {other: x, leasekeeper.io/observe-only: 'true', leasekeeper.io/lease: a.b, "
     "leasekeeper.io/max-outage: 5m}"},
    {"", "", "",
     fmt::format(
         "{{name: b, image: b, {0}}}, {{name: c, image: c, {0}, livenessProbe: {{httpGet: {{port: 1}}}}}}, "
         "{{name: d, image: d, env: [{{name: ENABLE_LEADER_ELECTION, value: 'true'}}]}}, "
         "{{name: e, image: e, args: [--leader-elect=false]}}",
         elects)},
    {"", "", "", "{name: kube-rbac-proxy, image: b}, {name: c, image: c, args: [--kubeconfig=/k]}"},
    {elects, "", "annotations: {leasekeeper.io/container: 'b,c'}",
     "{name: b, image: b}, {name: c, image: c}"},
    {"volumeMounts: [{name: t, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]",
     "automountServiceAccountToken: false, volumes: [{name: t, secret: {secretName: t}}]"},
};

struct Skipped {
  Shape shape;
  std::string on_the_pod;
  std::string by_doctor = on_the_pod;
};

const std::vector<Skipped> skipped{
    {{"", "os: {name: windows}"}, "only on Linux"},
    {{"", "hostPID: true"}, "hostPID"},
    {{"", "hostNetwork: true"}, "hostNetwork"},
    {{"", "shareProcessNamespace: false"}, "shareProcessNamespace: false"},
    {{"", "automountServiceAccountToken: false"}, "token"},
    {{own_hook}, "postStart"},
    {{"env: [{name: KUBECONFIG, value: /k}]"}, "kubeconfig"},
    {{"env: [{name: KUBERNETES_SERVICE_HOST, value: $(API)}]"}, "only `leasekeeper inject` handles"},
    {{"", "volumes: [{name: leasekeeper-account, emptyDir: {}}]"}, "rename it"},
    {{"volumeMounts: [{name: v, mountPath: /run/leasekeeper}]", "volumes: [{name: v, emptyDir: {}}]"},
     "a mount at"},
    {{"", "", "annotations: {vault.hashicorp.com/agent-init-first: 'true'}"}, "agent-init-first"},
    {{"", "", annotated("max-outage", "soon")}, "leasekeeper.io/max-outage", "write a duration"},
    {{"", "", annotated("max-outage", "5m\n--hook=false")}, "leasekeeper.io/max-outage", "max-outage"},
    {{"", "", annotated("max-outrage", "5m")}, "leasekeeper.io/max-outrage"},
    {{"", "", annotated("resources", "requests.memory=1Gi")}, "leasekeeper.io/resources", "limits.memory"},
    {{"", "", annotated("resources", "requests.cpu=1m,limits.cpu=1m")},
     "leasekeeper.io/resources",
     "at least 50m"},
    {{"", "", annotated("restart-on-log", "lost")}, "needs the sidecar form"},
    {{"ports: [{containerPort: 5001}]", "", annotated("listen", ":5000")},
     "leasekeeper.io/listen",
     "port 5001"},
    {{"", "", annotated("container", "b")}, "leasekeeper.io/container", "choose from a"},
    {{"livenessProbe: {httpGet: {port: absent}}"}, "liveness probe", "not among the container's ports"},
};

YAML::Node annotation_table() { return YAML::LoadFile("charts/leasekeeper/annotations.yaml"); }

// A value of that kind in the table, which `run` takes whatever the flag.
std::string example_of(const std::string& kind) {
  static const std::map<std::string, std::string> examples{
      {"count", "7"},       {"duration", "1m30s"}, {"lines", "a$\n$$b"},  {"loopback", "127.0.0.1:5001"},
      {"name", "own"},      {"path", "/shared"},   {"port", ":5000"},     {"qualified-name", "own"},
      {"signal", "SIGINT"}, {"switch", "true"},    {"text", "rm '$(A)'"}, {"url", "https://[::1]:8443/a?b"},
      {"word", "a"}};
  return examples.contains(kind) ? examples.at(kind) : kind.substr(0, kind.find('|'));
}

void check_every_flag_is_passed_on(const Cluster& cluster) {
  for (const auto& row : annotation_table()["flags"]) {
    const auto name = row.first.Scalar();
    const auto value = example_of(row.second.Scalar());
    CAPTURE(name);
    const auto pod = cluster.check_same_pod({"command: [/a]", "", annotated(name, value)});
    CHECK(contains(pod["spec"]["initContainers"].dump(),
                   "\"--" + name + (value == "true" ? "\"" : "=" + value.substr(0, 2))));
  }
}

void check_pod_keeps_what_its_owner_chose(const Cluster& cluster) {
  for (const auto& metadata :
       {std::string(), annotated("resources", "limits.cpu=250m,requests.memory=64Mi")}) {
    const auto pod =
        cluster.check_same_pod({guaranteed, "", metadata, "{name: b, image: b, " + guaranteed + "}"});
    CHECK(pod["status"]["qosClass"].text() == "Guaranteed");
  }

  // The policy cannot see a LimitRange.
  const auto& site = cluster.site;
  site.api().create(
      site.path("limitranges"),
      R"({"metadata":{"name":"least"},"spec":{"limits":[{"type":"Container","min":{"memory":"200Mi"}}]}})");
  EVENTUALLY(contains(cluster.post(Shape{}.text()).body, "minimum memory usage"));
  cluster.check_same_pod({"", "", annotated("resources", "requests.memory=200Mi,limits.memory=200Mi")});
  site.api().remove(site.path("limitranges") + "/least");
  EVENTUALLY(cluster.post(Shape{}.text()).ok());
}

void check_skipped(const Cluster& cluster, const Skipped& one) {
  CAPTURE(one.shape.text());
  const Json pod = cluster.admit(one.shape.text(), "");
  CHECK(canonical(cluster.admit(edited(one.shape.text("no"), "name: p,", "name: q,"))["spec"]) ==
        canonical(pod["spec"]));
  const auto why = pod["metadata"]["annotations"]["leasekeeper.io/skipped"].text();
  CHECK_MESSAGE(contains(why, one.on_the_pod), why);
  check_says(run(command(cluster.site, {"doctor", "-A"}, cluster.site.api().admin_token())), 0,
             one.by_doctor);
  cluster.site.api().remove(cluster.site.path("pods") + "/p");
}

TEST_CASE("injector: the policy and inject give the same pod, or the policy none" * doctest::timeout(200)) {
  const Cluster cluster;
  for (const auto& shape : handled) cluster.check_same_pod(shape);
  for (const auto& one : skipped) check_skipped(cluster, one);
  check_every_flag_is_passed_on(cluster);
  check_pod_keeps_what_its_owner_chose(cluster);

  // The API server would refuse every labelled pod.
  const std::string request = "--set=injector.enabled=true,sidecar.resources.requests.";
  check_says(install(cluster.site, {request + "cpu=1"}), 1, "raise sidecar.resources.limits.cpu");
  check_says(install(cluster.site, {request + "memory=1G"}), 1, "raise sidecar.resources.limits.memory");
  CHECK(install(cluster.site, {request + "cpu=0.5", request + "memory=134M"}).status == 0);

  REQUIRE(install(cluster.site, {"--set=injector.enabled=true,image.tag=next"}).status == 0);
  EVENTUALLY(contains(cluster.admit(Shape{}.text())["spec"]["initContainers"].dump(), "leasekeeper:next"));
}

TEST_CASE("injector: every flag that proxy mode takes in a pod has a row in annotations.yaml") {
  // Proxy mode refuses the first four. The others are for credentials other than the pod's.
  std::set<std::string> known{"attach",     "identity", "pause-signal",    "resume-signal",
                              "kubeconfig", "context",  "write-kubeconfig"};
  for (const auto& row : annotation_table()["flags"]) known.insert(row.first.Scalar());
  for (const auto& flag : cli::run_flags()) CHECK_MESSAGE(known.erase(flag.name) == 1, flag.name);
  for (const auto& name : known) FAIL_CHECK(name, " is no flag");
}

TEST_CASE("injector: on a server without the API the chart fails with the remedy") {
  check_says(install(Site(shared_api()), {"--set=injector.enabled=true"}), 1,
             "--feature-gates=MutatingAdmissionPolicy=true");
}

TEST_CASE("the fleet's priority level serves an account that it does not name, and none of kube-system's") {
  const Site fleet(shared_api());
  const Site other(shared_api());
  check_says(on_lease(other, {"doctor"}), 0, "fleet.enabled");
  REQUIRE(install(fleet, {"--set=fleet.enabled=true"}).status == 0);
  EVENTUALLY(contains(on_lease(other, {"doctor"}).output, "apart from this user's other requests"));
  const auto doctor_as = [&](const std::string& user) {
    return on_lease(other, {"doctor", "--as", user}, other.api().admin_token()).output;
  };
  CHECK(contains(doctor_as(other.user()),
                 "level \"fleet-leasekeeper." + fleet.name_space() + "\", apart from"));

  const auto bindings =
      "/apis/rbac.authorization.k8s.io/v1/namespaces/" + other.name_space() + "/rolebindings";
  other.api().create(bindings, R"({"metadata":{"name":"system"},
      "roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"cluster-admin"},
      "subjects":[{"kind":"ServiceAccount","namespace":"kube-system","name":"addon"}]})");
  std::string said;
  EVENTUALLY(contains(said = doctor_as("system:serviceaccount:kube-system:addon"), "priority: "));
  CHECK(contains(said, "level \"leader-election\", apart from"));
  CHECK_FALSE(contains(said, "the control plane's"));
}

}  // namespace
}  // namespace leasekeeper::support
