// What the chart makes of good values.
#include <fmt/core.h>
#include <re2/re2.h>

#include "chart/chart.h"
#include "keeper/metrics.h"
#include "support/scratch.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

void check_with_promtool(const Words& arguments) {
  const auto verdict = run(Words{"promtool"} + arguments);
  INFO(verdict.output, verdict.errors);
  CHECK(verdict.status == 0);
}

void check_metrics_exist(const std::string& text) {
  keeper::Metrics metrics;
  metrics.count(relay::Counts{.requests = {{{"get", 200}, 1}}});
  const auto served = metrics.text({}, "team", "web");
  re2::StringPiece rest(text);
  int found = 0;
  for (std::string name; RE2::FindAndConsume(&rest, R"((leasekeeper_\w+))", &name); ++found) {
    CHECK_MESSAGE(contains(served, "\n" + name + R"({lease="team/web")"), name);
  }
  CHECK(found > 0);
}

}  // namespace

TEST_CASE("with no controller, only the support is installed") {
  CHECK(Rendered(Words{}).kinds() ==
        Words{"FlowSchema", "PriorityLevelConfiguration", "Role", "RoleBinding", "ServiceAccount"});

  const Rendered chart({contents("examples/support-values.yaml")});
  CHECK(chart.kinds() ==
        Words{"FlowSchema", "PodDisruptionBudget", "PriorityLevelConfiguration", "Role", "RoleBinding"});
  CHECK(chart.object("RoleBinding")["subjects"][0]["name"].Scalar() == "my-controller");
  CHECK(chart.object("PodDisruptionBudget")["spec"]["selector"]["matchLabels"]["app"].Scalar() ==
        "my-controller");
}

TEST_CASE("a wrapped controller starts through the shim, and unset flags are not passed") {
  const Rendered chart({wrapped});
  CHECK(chart.controller()["command"].as<Words>() ==
        Words{"/run/leasekeeper/leasekeeper", "shim", "--", "/web"});
  CHECK(chart.sidecar()["args"].as<Words>() == Words{"run", "--lease=web", "--namespace=team",
                                                     "--mode=exclusive", "--listen=:4040",
                                                     "--share=/run/leasekeeper"});
  CHECK(chart.pod()["topologySpreadConstraints"][0]["topologyKey"].Scalar() == "kubernetes.io/hostname");
  CHECK(chart.object("PodDisruptionBudget")["spec"]["maxUnavailable"].Scalar() == "1");
}

TEST_CASE("a zero is passed on") {
  const Rendered chart(
      {wrapped, "keeper: {maxRestarts: 0, maxOutage: 0, drainTime: '0', maxReconcileTime: 0}"});
  for (const auto* name : {"max-restarts", "max-outage", "drain-time", "max-reconcile-time"}) {
    CHECK(chart.flag(name) == "0");
  }
}

TEST_CASE("the controller's probes, timings and grace period carry over") {
  const Rendered chart({contents("examples/wrap-values.yaml"), R"(
lease: {name: ""}
controller:
  args: [--leader-election-id=lock, --leader-elect-lease-duration, 35s, --leader-elect-renew-deadline=30s]
  startupProbe: {httpGet: {port: health}, periodSeconds: 5, failureThreshold: 60}
)"});
  CHECK(chart.flag("lease") == "lock");
  CHECK(chart.flag("lease-duration") == "35s");
  CHECK(chart.flag("renew-deadline") == "30s");
  CHECK(chart.flag("health-url") == "http://127.0.0.1:8081/healthz");
  CHECK(chart.flag("ready-url") == "http://127.0.0.1:8081/readyz");
  CHECK(chart.flag("probe-interval") == "20s");
  CHECK(chart.flag("start-timeout") == "360s");
  CHECK(chart.flag("stop-timeout") == "8s");
  for (const auto* probe : {"startupProbe", "livenessProbe", "readinessProbe"})
    CHECK(!chart.controller()[probe]);
}

TEST_CASE("in the attach form the controller keeps its command and probes") {
  const Rendered chart({wrapped, R"(
mode: always-on
attach: web
replicaCount: 1
controller: {securityContext: {runAsUser: 101}, livenessProbe: {tcpSocket: {port: 80}}}
)"});
  CHECK(chart.controller()["command"].as<Words>() == Words{"/web"});
  CHECK(chart.controller()["livenessProbe"].IsMap());
  CHECK(chart.sidecar()["readinessProbe"]["httpGet"]["path"].Scalar() == "/in-service");
  CHECK(chart.sidecar()["securityContext"]["runAsUser"].Scalar() == "101");
  CHECK(chart.pod()["shareProcessNamespace"].as<bool>());
  CHECK(chart.flag("max-outage") == "0");
  CHECK_THROWS(chart.object("PodDisruptionBudget"));
}

TEST_CASE("the keeper can start in a pod that runs as root") {
  const std::string root = "podSecurityContext: {runAsUser: 0, runAsNonRoot: false}";
  CHECK(Rendered({wrapped, root}).sidecar()["securityContext"]["runAsUser"].Scalar() == "65532");
  const Rendered attached({wrapped, root, "{mode: always-on, attach: web}"});
  CHECK_FALSE(attached.sidecar()["securityContext"]["runAsUser"]);
  CHECK_FALSE(attached.sidecar()["securityContext"]["runAsNonRoot"].as<bool>());
}

TEST_CASE("null drops a probe, labels or arguments") {
  const Rendered chart({contents("examples/wrap-values.yaml"),
                        "{controller: {livenessProbe: null, args: null}, podLabels: null, podAnnotations: "
                        "null, rbac: {rules: null}}"});
  CHECK(chart.flag("health-url").empty());
  CHECK(chart.flag("ready-url") == "http://127.0.0.1:8081/readyz");
}

TEST_CASE("the Role has the permissions of the chosen features, and no others") {
  CHECK(Rendered({wrapped}).permissions() ==
        Words{"team events create", "team leases create", "team leases/web get,update,watch"});
  CHECK(Rendered({wrapped, R"(
mode: always-on
lease: {namespace: locks}
keeper: {labelPod: true, evictWhenStuck: true, watchLease: other/own}
)"})
            .permissions() == Words{"locks leases create", "locks leases/web get,update,watch",
                                    "locks leases/web-restart get,update", "other leases/own get",
                                    "team events create", "team pods patch", "team pods/eviction create"});
}

TEST_CASE("a Service selects the leader, unless every replica works or only the leader is ready") {
  const auto role = [](const std::string& values) {
    const Rendered chart({wrapped, "service: {enabled: true, ports: [{port: 80}]}", values});
    auto selected = chart.object("Service")["spec"]["selector"]["leasekeeper.io/role"].as<std::string>("");
    CHECK(selected.empty() == chart.flag("label-pod").empty());
    return selected;
  };
  CHECK(role("") == "leader");
  CHECK(role("mode: always-on") == "");
  CHECK(role("{replicaCount: 1, keeper: {readyWhen: leading}}") == "");
}

TEST_CASE("another chart takes the sidecar from the named templates") {
  const auto copy = scratch_directory("copy");
  must_run({"cp", "--recursive", "charts", "examples", copy});
  const auto parent = copy + "/examples/parent-chart";
  REQUIRE(run({"helm", "dependency", "update", "--skip-refresh", parent}, {{"HOME", copy}}).status == 0);

  const Rendered chart({"leasekeeper: {keeper: {leaseDuration: 30s}}"}, "team", parent);
  CHECK(chart.flag("lease") == "my-controller");
  CHECK(chart.flag("lease-duration") == "30s");
  CHECK(chart.controller()["command"][1].Scalar() == "shim");
  CHECK(chart.pod()["serviceAccountName"].Scalar() ==
        chart.object("RoleBinding")["subjects"][0]["name"].Scalar());
}

TEST_CASE("the alerts fire when they should, on metrics that exist, and each is in the runbook") {
  const Rendered chart({wrapped, "{alerts: {enabled: true}, podMonitor: {enabled: true}}"});
  CHECK(chart.object("PodMonitor")["spec"]["podMetricsEndpoints"][0]["port"].Scalar() ==
        chart.sidecar()["ports"][0]["name"].Scalar());

  const auto rules = chart.object("PrometheusRule")["spec"];
  const auto folder = scratch_directory("rules");
  check_metrics_exist(YAML::Dump(rules));
  check_with_promtool({"check", "rules", write_file(folder + "/rules.yaml", YAML::Dump(rules))});
  check_with_promtool(
      {"test", "rules", write_file(folder + "/test.yaml", contents("tests/chart/alerts.yaml"))});
  for (const auto& rule : rules["groups"][0]["rules"]) {
    CHECK(contains(contents("docs/runbook.md"), "\n## " + rule["alert"].Scalar() + "\n"));
  }
}

TEST_CASE("the dashboard's queries are valid, and name metrics that exist") {
  const auto text =
      Rendered({"dashboard: {enabled: true}"}).object("ConfigMap")["data"]["leasekeeper.json"].Scalar();
  check_metrics_exist(text);

  std::string rules;
  for (const auto& panel : Json::parse(text)["panels"].items()) {
    for (const auto& target : panel["targets"].items()) {
      auto query = target["expr"].text();
      RE2::GlobalReplace(&query, R"(\$__rate_interval)", "1m");
      rules += fmt::format("{{record: query, expr: {}}},", json_quote(query));
    }
  }
  REQUIRE(!rules.empty());
  check_with_promtool({"check", "rules", "--lint=none",
                       write_file(scratch_directory("rules") + "/rules.yaml",
                                  "groups: [{name: dashboard, rules: [" + rules + "]}]")});
}

TEST_CASE("proxy mode says nothing of the controller's election, and leads it to the relay") {
  const Rendered chart(
      {wrapped, "{mode: proxy, alerts: {enabled: true}, controller: {args: [--leader-elect]}}"});
  for (const auto* flag :
       {"lease", "namespace", "lease-duration", "max-lease-duration", "max-outage", "on-deadline"})
    CHECK(chart.flag(flag) == "");
  CHECK(chart.controller()["env"][1]["value"].as<std::string>() == "4041");
  CHECK(chart.controller()["env"][2]["name"].Scalar() == "KUBERNETES_SERVICE_PORT_HTTPS");
  CHECK_FALSE(chart.controller()["volumeMounts"][1]["subPath"]);
  CHECK(chart.controller()["volumeMounts"][1]["name"].Scalar() == chart.pod()["volumes"][1]["name"].Scalar());
  CHECK(chart.sidecar()["volumeMounts"][1]["mountPath"].Scalar() == "/run/leasekeeper/serviceaccount");
  CHECK(contains(chart.text(), R"(namespace="team", pod=~"web-[^-]+-[^-]+")"));
}

TEST_CASE("proxy mode with no command is the hook form, whose liveness probe goes through the keeper") {
  const Rendered chart(
      {wrapped, "{mode: proxy, controller: {command: [], livenessProbe: {httpGet: {port: 81, path: /a}}}}"});
  CHECK(chart.flag("hook") == "true");
  CHECK(chart.flag("liveness-url") == "http://127.0.0.1:81/a");
  CHECK(chart.pod()["shareProcessNamespace"].as<bool>());
  CHECK_FALSE(chart.controller()["command"]);
  CHECK(chart.controller()["lifecycle"]["postStart"]["exec"]["command"][2].Scalar() == "--hook");
  CHECK(chart.controller()["livenessProbe"]["httpGet"]["path"].Scalar() == "/livez");
  CHECK_FALSE(chart.sidecar()["readinessProbe"]);
}

TEST_CASE(
    "a Guaranteed controller gets a Guaranteed keeper, and one behind a proxy bypasses it for the relay") {
  const Rendered chart({wrapped, R"(
mode: proxy
controller:
  resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 1000m}}
  env: [{name: HTTPS_PROXY, value: "http://proxy"}, {name: NO_PROXY, value: .svc}]
)"});
  CHECK(chart.sidecar()["resources"]["limits"]["cpu"].Scalar() == "100m");
  CHECK(YAML::Dump(chart.sidecar()["resources"]["requests"]) ==
        YAML::Dump(chart.sidecar()["resources"]["limits"]));
  CHECK(chart.controller()["env"][1]["value"].Scalar() == ".svc,127.0.0.1");
  CHECK_FALSE(Rendered({wrapped, "controller: {resources: {limits: {cpu: 1}}}"})
                  .sidecar()["resources"]["limits"]["cpu"]);
}

TEST_CASE("a controller that is only observed keeps its liveness probe") {
  const Rendered chart({wrapped,
                        "{mode: proxy, keeper: {observeOnly: true}, controller: {livenessProbe: {httpGet: "
                        "{port: 81, path: /a}}}}"});
  CHECK(chart.controller()["livenessProbe"]["httpGet"]["path"].Scalar() == "/a");
}

TEST_CASE("the pod suits noexec disks, Istio, OpenShift, a default deny and a drain") {
  const Rendered chart({wrapped, "networkPolicy: {enabled: true}"});
  CHECK(chart.pod()["volumes"][0]["emptyDir"]["medium"].Scalar() == "Memory");
  CHECK(chart.sidecar()["lifecycle"]["postStart"]["exec"]);
  CHECK_FALSE(chart.sidecar()["startupProbe"]);
  CHECK(chart.object("NetworkPolicy")["spec"]["ingress"][0]["ports"][0]["port"].as<int>() == 4040);
  CHECK(Rendered({wrapped, "{mode: always-on, attach: web}"})
            .sidecar()["readinessProbe"]["httpGet"]["path"]
            .Scalar() == "/in-service");

  const auto values = write_file(scratch_directory("values") + "/values.yaml", wrapped);
  CHECK_FALSE(contains(must_run({"helm", "template", "charts/leasekeeper", "--values", values,
                                 "--api-versions=security.openshift.io/v1"}),
                       "runAsUser"));
}

TEST_CASE("one release for the fleet covers every namespace and Lease") {
  const Rendered chart({"{fleet: {enabled: true}, alerts: {enabled: true}, podMonitor: {enabled: true}}"});
  CHECK(chart.kinds() == Words{"FlowSchema", "PodMonitor", "PriorityLevelConfiguration", "PrometheusRule"});
  CHECK(chart.object("PodMonitor")["spec"]["namespaceSelector"]["any"].as<bool>());
  const auto folder = scratch_directory("rules");
  write_file(folder + "/rules.yaml", YAML::Dump(chart.object("PrometheusRule")["spec"]));
  check_with_promtool(
      {"test", "rules", write_file(folder + "/test.yaml", contents("tests/chart/fleet-alerts.yaml"))});
}

TEST_CASE("the release brings a priority level of its own, unless it is given one") {
  const auto shares = [](const std::string& values) {
    return Rendered({values})
        .object("PriorityLevelConfiguration")["spec"]["limited"]["nominalConcurrencyShares"]
        .as<int>();
  };
  CHECK(shares("{}") == 1);
  CHECK(shares("fleet: {enabled: true}") == 10);
  CHECK(shares("flowSchema: {shares: 4}") == 4);

  const Rendered given(
      {"{fleet: {enabled: true}, flowSchema: {priorityLevel: leader-election, matchingPrecedence: 50}}"});
  CHECK(given.kinds() == Words{"FlowSchema"});
  CHECK(given.object("FlowSchema")["spec"]["priorityLevelConfiguration"]["name"].Scalar() ==
        "leader-election");
  CHECK(Rendered({"flowSchema: {enabled: false}"}).kinds() == Words{"Role", "RoleBinding", "ServiceAccount"});

  CHECK(
      contains(helm_template({"flowSchema: {priorityLevel: mine, shares: 4}"}).errors, "flowSchema.shares"));
  const std::string first = "flowSchema: {matchingPrecedence: 100}";
  CHECK(helm_template({first}).status == 0);
  CHECK(contains(helm_template({first}, "kube-system").errors, "must be over 100"));
  CHECK(contains(helm_template({first, "fleet: {enabled: true}"}).errors, "must be over 100"));
}
