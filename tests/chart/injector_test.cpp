// The label, on a real API server that has no node.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "chart/chart.h"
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

  Json admit(const std::string& manifest, const std::string& query = "?dryRun=All") const {
    auto request = site.api().request("POST", site.path("pods") + query, "---\n" + manifest);
    std::ranges::replace(request.headers, std::string("Content-Type: application/json"),
                         "Content-Type: application/yaml");
    const auto response = fetch(request);
    REQUIRE_MESSAGE(response.ok(), response.body);
    return response.json();
  }

  ControlPlane control_plane{{"--feature-gates=MutatingAdmissionPolicy=true",
                              "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}};
  Site site{control_plane.api()};
};

const std::string elects = "args: [--leader-election]";
const std::string own_hook = "lifecycle: {postStart: {exec: {command: [warm]}}}";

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
    {"livenessProbe: {exec: {command: [check]}}", "", "annotations: {leasekeeper.io/observe-only: 'true'}"},
    {"envFrom: [{configMapRef: {name: c, optional: true}}, {prefix: A, secretRef: {name: s}}]"},
    {"resources: {limits: {cpu: 100m}}"},
    {"", "resources: {requests: {cpu: 5m, memory: 20Mi}, limits: {memory: 40Mi}}"},
    {"", "", "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: u}]"},
    {"", "hostNetwork: true", "annotations: {leasekeeper.io/mode: proxy}"},
    {"", "securityContext: {runAsUser: 0}, shareProcessNamespace: false", "", "{name: b, image: b}"},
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

// With what doctor says of each.
const std::vector<std::pair<Shape, std::string>> unhandled{
    {{"", "os: {name: windows}"}, "only on Linux"},
    {{"", "hostPID: true"}, "hostPID"},
    {{"", "hostNetwork: true"}, "hostNetwork"},
    {{"", "automountServiceAccountToken: false"}, "no token"},
    {{own_hook}, "postStart"},
    {{"env: [{name: KUBECONFIG, value: /k}]"}, "kubeconfig"},
    {{"env: [{name: KUBERNETES_SERVICE_HOST, value: api}]"}, "only `leasekeeper inject` handles"},
    {{"", "volumes: [{name: leasekeeper, emptyDir: {}}]"}, "rename it"},
    {{"", "", "annotations: {leasekeeper.io/max-outage: soon}"}, "write a duration"},
    {{"", "", "annotations: {leasekeeper.io/container: b}"}, "choose from a"},
    {{"livenessProbe: {httpGet: {port: absent}}"}, "not among the container's ports"},
};

TEST_CASE("injector: the policy and inject give the same pod, or the policy none" * doctest::timeout(200)) {
  const Cluster cluster;
  for (const auto& shape : handled) {
    CAPTURE(shape.text());
    const Json by_policy = cluster.admit(shape.text());
    const Json by_inject = cluster.admit(transform(shape.text()).text);
    CHECK(by_policy["metadata"]["labels"]["leasekeeper.io/sidecar"].text() == "true");
    CHECK(canonical(by_policy["spec"]) == canonical(by_inject["spec"]));
  }

  for (const auto& one : unhandled) {
    const Shape& shape = one.first;
    CAPTURE(shape.text());
    const Json unlabelled = cluster.admit(shape.text("no"));
    CHECK(canonical(unlabelled["spec"]) == canonical(cluster.admit(shape.text(), "")["spec"]));
    check_says(run(command(cluster.site, {"doctor", "-A"}, cluster.site.api().admin_token())), 0, one.second);
    cluster.site.api().remove(cluster.site.path("pods") + "/p");
  }

  // The API server would refuse every labelled pod.
  const std::string request = "--set=injector.enabled=true,sidecar.resources.requests.";
  check_says(install(cluster.site, {request + "cpu=1"}), 1, "raise sidecar.resources.limits.cpu");
  check_says(install(cluster.site, {request + "memory=1G"}), 1, "raise sidecar.resources.limits.memory");
  CHECK(install(cluster.site, {request + "cpu=0.5", request + "memory=134M"}).status == 0);

  REQUIRE(install(cluster.site, {"--set=injector.enabled=true,image.tag=next"}).status == 0);
  EVENTUALLY(contains(cluster.admit(Shape{}.text())["spec"]["initContainers"].dump(), "leasekeeper:next"));
}

TEST_CASE("injector: on a server without the API the chart fails with the remedy") {
  check_says(install(Site(shared_api()), {"--set=injector.enabled=true"}), 1,
             "--feature-gates=MutatingAdmissionPolicy=true");
}

TEST_CASE("the fleet's FlowSchema serves an account that it does not name") {
  const Site fleet(shared_api());
  const Site other(shared_api());
  check_says(on_lease(other, {"doctor"}), 0, "fleet.enabled");
  REQUIRE(install(fleet, {"--set=fleet.enabled=true"}).status == 0);
  EVENTUALLY(contains(on_lease(other, {"doctor"}).output, "apart from this user's other requests"));
}

}  // namespace
}  // namespace leasekeeper::support
