// The label on a real kubelet, at client-go's default timings.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "pods/release.h"
#include "support/client_go.h"
#include "support/operator.h"

namespace leasekeeper::support {
namespace {

constexpr auto deployment = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: controller}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: controller}}}}
  template:
    metadata: {{labels: {{app: controller}}}}
    spec:
      {pod}
      serviceAccountName: controller
      terminationGracePeriodSeconds: 4
      securityContext: {{runAsNonRoot: true, runAsUser: 1000, seccompProfile: {{type: RuntimeDefault}}}}
      volumes: [{{name: site, persistentVolumeClaim: {{claimName: site}}}}]
      containers:
        - name: controller
          {container}
          image: localhost/{image}:test
          command: [{command}]
          env: [{{name: POD_NAME, valueFrom: {{fieldRef: {{fieldPath: metadata.name}}}}}}]
          volumeMounts: [{{name: site, mountPath: /site}}]
          securityContext: {{allowPrivilegeEscalation: false, capabilities: {{drop: [ALL]}}}}
)";

// A container as Vault Agent's injector and Linkerd's add one: it mounts the volume of the controller's token
// by its name alone.
constexpr auto other_injectors_patch = R"({{"spec":{{"ephemeralContainers":[{{
  "name":"agent","image":"localhost/busybox:test","command":["sh","-c","test -s /token/token"],
  "volumeMounts":[{{"name":"{}","mountPath":"/token"}}],
  "securityContext":{{"allowPrivilegeEscalation":false,"capabilities":{{"drop":["ALL"]}}}}}}]}}}})";

// The chart's release for the cluster.
class Fleet {
 public:
  Fleet() = default;
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() { helm({"uninstall", "fleet"}); }

  // Returns once a labelled pod would have `sign` in it.
  static void install(const std::string& chart, const std::string& sign) {
    const auto result =
        helm({"upgrade", "--install", "fleet", chart, "--reuse-values", "--set=injector.enabled=true"});
    REQUIRE_MESSAGE(result.status == 0, result.errors);
    EVENTUALLY(contains(shared_api()
                            .create("/api/v1/namespaces/default/pods?dryRun=All", R"({
      "metadata":{"name":"p","labels":{"leasekeeper.io/inject":"true"}},
      "spec":{"containers":[{"name":"c","image":"c"}]}})")
                            .dump(),
                        sign));
  }

 private:
  static Finished helm(const Words& words) {
    const auto& node = shared_api().directory();
    return run(Words{"helm"} + words, {{"KUBECONFIG", node + "/kubeconfig"}, {"HOME", node}});
  }
};

// A stock Deployment in a namespace of its own.
struct Workload : Release {
  Workload() : Release(default_timings) {}

  void create(const std::string& image, const Words& command, int replicas, const std::string& pod,
              const std::string& container) {
    kubectl(
        {"create", "--filename=-"},
        fmt::format(deployment, fmt::arg("image", image), fmt::arg("command", fmt::join(command, ", ")),
                    fmt::arg("replicas", replicas), fmt::arg("pod", pod), fmt::arg("container", container)));
  }

  void set_label(const std::string& json) const {
    kubectl(
        {"patch", "deployment/controller",
         R"(--patch={"spec":{"template":{"metadata":{"labels":{"leasekeeper.io/inject":)" + json + "}}}}}"});
  }

  // The pod that the Lease names, once it renews.
  Pod await_holder() {
    const auto name = [&] { return site().holder().substr(0, site().holder().find('_')); };
    EVENTUALLY(!name().empty() && pod(name()).object);
    site().await_renewals(1);
    return pod(name());
  }

  void await_kept_leader() {
    await_rollout();
    EVENTUALLY(await_holder().keeper_status()["protected"].boolean() == true);
    leader = await_holder();
    identity = site().holder();
  }

  // An elector's identity is new in each process.
  void require_same_leader() {
    site().await_renewals(2);
    REQUIRE(site().holder() == identity);
    EVENTUALLY(leader.controller_state() == "running");
    for (const auto& one : pods()) REQUIRE(one.restarts("controller") + one.restarts("leasekeeper") == 0);
  }

  pid_t controller_process() const {
    const pid_t first = leader.first_process("controller");
    const auto below = descendants(first);  // of the shim, in the sidecar form
    return below.empty() ? first : below.back();
  }

  Pod leader;
  std::string identity;
};

// kube-scheduler in a Guaranteed pod, which gets the hook form.
struct Scheduler : Workload {
  Scheduler() {
    auto command = kube_scheduler("");
    std::erase(command, "--kubeconfig=");
    copy_program(lines(must_run({"which", command[0]})).at(0), site().directory());
    command[0] = "/site/" + command[0];
    kubectl({"create", "clusterrolebinding", site().name_space(), "--clusterrole=cluster-admin",
             "--user=" + site().user()});
    create("controller", command + election_flags(site()), 1, "",
           "resources: {limits: {cpu: 500m, memory: 256Mi}}");
  }
};

// Two of the test operator with a strict liveness probe. Their private process namespace gets the sidecar
// form.
struct Operator : Workload {
  Operator() {
    install_widgets(site());
    site().grant(lease_right({"get", "create", "update"}));
    site().grant({"", "events", {"create", "patch"}});
    create(
        "operator", operator_in_pod(site()) + Words{"'--probe-address=:8081'"}, 2,
        "shareProcessNamespace: false",
        "livenessProbe: {httpGet: {path: /healthz, port: 8081}, initialDelaySeconds: 3, periodSeconds: 2}");
  }
};

void require_pods_keep_their_shape(const Scheduler& scheduler, const Operator& widgets) {
  REQUIRE(scheduler.leader.object["status"]["qosClass"].text() == "Guaranteed");
  REQUIRE(widgets.leader.object["spec"]["shareProcessNamespace"].boolean() == false);

  const auto mount = widgets.leader.object["spec"]["containers"].items().at(0)["volumeMounts"].items().back();
  REQUIRE(mount["mountPath"].text() == "/var/run/secrets/kubernetes.io/serviceaccount");
  widgets.kubectl({"patch", "pod", widgets.leader.name(), "--subresource=ephemeralcontainers",
                   "--patch=" + fmt::format(other_injectors_patch, mount["name"].text())});
  EVENTUALLY(
      widgets.pod(widgets.leader.name()).container("agent")["state"]["terminated"]["exitCode"].integer() ==
      0);
}

// For longer than the renew deadline, the relay has more to pass on than the keeper's CPU limit allows.
void require_renews_while_throttled(Scheduler& scheduler) {
  const auto keeper = std::to_string(scheduler.leader.keeper_process());
  const auto throttled_periods = [&] {
    const auto cgroup = "/proc/" + keeper + "/root/sys/fs/cgroup/";
    const auto statistics = contents(cgroup + "cpu.stat") + contents(cgroup + "cpu/cpu.stat");
    return std::stoi(statistics.substr(statistics.find("nr_throttled ") + std::strlen("nr_throttled ")));
  };
  const int before = throttled_periods();
  run({"nsenter", "--net", "--target", keeper, "timeout", "12", "curl", "--silent", "--insecure",
       "--parallel", "--parallel-max", "4", "--oauth2-bearer", shared_api().admin_token(), "--output",
       "/dev/null", "https://127.0.0.1:4041/openapi/v2?[1-2000]"});
  REQUIRE(throttled_periods() - before > 60);  // of 120
  REQUIRE_FALSE(
      contains(scheduler.kubectl({"logs", scheduler.leader.name(), "--container=leasekeeper"}), "Paused"));
}

// The keeper cannot put its binary in the place of a directory.
void require_standby_outlasts_broken_keeper(Operator& widgets) {
  const auto standby = widgets.standby();
  const auto binary = standby.volume("empty-dir") + "/leasekeeper/leasekeeper";
  remove_tree(binary);
  make_directory(binary);
  ::kill(standby.keeper_process(), SIGKILL);
  EVENTUALLY(contains(widgets.kubectl({"get", "events"}), "the keeper does not start"));
  THROUGHOUT(8s, widgets.pod(standby.name()).restarts("controller") == 0);
  remove_tree(binary);
  EVENTUALLY(standby.controller_state() == "running");
}

TEST_CASE("label: adoption, an upgrade, an outage, crashes of the keeper, a stuck controller and removal") {
  Scheduler scheduler;
  Operator widgets;
  const auto with_both = [&](const std::function<void(Workload&)>& step) {
    auto other = std::async(std::launch::async, [&] { step(scheduler); });
    step(widgets);
    other.get();
  };
  const Fleet fleet;
  Fleet::install(built("released-chart/charts/leasekeeper"), "startupProbe");
  with_both([](Workload& workload) {
    workload.await_holder();
    workload.set_label(R"("true")");
    workload.await_kept_leader();
  });

  Fleet::install("charts/leasekeeper", "leasekeeper-account");
  with_both([](Workload& workload) {
    workload.kubectl({"rollout", "restart", "deployment/controller"});
    workload.await_kept_leader();
  });
  require_pods_keep_their_shape(scheduler, widgets);

  auto throttled = std::async(std::launch::async, [&] { require_renews_while_throttled(scheduler); });
  require_standby_outlasts_broken_keeper(widgets);
  throttled.get();

  with_both([](Workload& workload) {
    for (const int signal : {SIGKILL, SIGKILL, SIGKILL, SIGKILL, SIGKILL, SIGSTOP}) {
      const pid_t keeper = workload.leader.keeper_process();
      ::kill(keeper, signal);
      EVENTUALLY(!alive(keeper));
      workload.site().await_renewals(2);
    }
    workload.require_same_leader();
  });

  {
    const StoppedComponent outage("kube-apiserver");
    sleep_for(default_timings.lease_duration + 3s);
    REQUIRE((stopped(scheduler.controller_process()) && stopped(widgets.controller_process())));
  }
  with_both([](Workload& workload) {
    workload.require_same_leader();

    // kube-scheduler has no liveness probe here, so only the keeper can notice.
    ::kill(workload.controller_process(), SIGSTOP);
    EVENTUALLY(workload.pod(workload.leader.name()).restarts("controller") == 1);
    EVENTUALLY(!workload.site().holder().empty() && workload.site().holder() != workload.identity);

    workload.set_label("null");
    workload.await_rollout();
    REQUIRE_FALSE(workload.await_holder().object["spec"]["initContainers"]);
  });
  widgets.await_leader();
  REQUIRE(widgets.overlaps() == "");
}

TEST_CASE("label: replicas that have gone deaf are restarted by the kubelet, one at a time") {
  const Fleet fleet;
  Fleet::install("charts/leasekeeper", "leasekeeper-account");
  Workload gateways;
  auto& site = gateways.site();
  site.grant(lease_right({"get", "create", "update"}));
  site.grant({"", "configmaps", {"list", "watch"}});
  gateways.create(
      "operator",
      operator_in_pod(site) + Words{"--stand-in=deaf", "--bare", "--survives-loss", "'--serve=:8080'"}, 0, "",
      "readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}");
  gateways.kubectl(
      {"patch", "deployment/controller", R"(--patch={"spec":{"replicas":2,"template":{"metadata":{
    "labels":{"leasekeeper.io/inject":"true"},"annotations":{"leasekeeper.io/stuck-after":"2s"}}}}})"});
  gateways.await_rollout();
  gateways.await_holder();

  // Go takes in 4 MiB of a stream that is not read.
  const auto map = fmt::format(R"({{"metadata":{{"generateName":"big-"}},"data":{{"a":"{}"}}}})",
                               std::string(900 << 10, 'x'));
  for (int count = 0; count < 4; ++count) site.api().create(site.path("configmaps"), map);
  site.api().remove(site.path("configmaps"));

  bool drained = false;
  const auto both_restarted = [&] {
    const auto pods = gateways.pods();
    REQUIRE(std::ranges::any_of(pods, &Pod::ready));
    for (const auto& pod : pods)
      drained |= !pod.ready() && pod.container("controller")["ready"].boolean() == true &&
                 pod.restarts("controller") == 0;
    return std::ranges::all_of(pods, [](const Pod& pod) { return pod.restarts("controller") == 1; });
  };
  eventually("both have been restarted", both_restarted, 2min);
  CHECK(drained);
}

}  // namespace
}  // namespace leasekeeper::support
