// The hook form, from `inject` with no flag. The image has no shell, and the manifest does not show its entry
// point.
#include <fmt/core.h>

#include <algorithm>

#include "pods/release.h"
#include "support/operator.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

constexpr auto manifest = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 600
      securityContext: {{runAsNonRoot: true, seccompProfile: {{type: RuntimeDefault}}}}
      volumes: [{{name: site, persistentVolumeClaim: {{claimName: site}}}}]
      containers:
        - name: controller
          image: localhost/operator:test
          args: [{1}"--probe-address=$(POD_IP):8081"]
          env:
            - {{name: POD_NAME, valueFrom: {{fieldRef: {{fieldPath: metadata.name}}}}}}
            - {{name: POD_IP, valueFrom: {{fieldRef: {{fieldPath: status.podIP}}}}}}
            - {{name: KUBERNETES_SERVICE_PORT, value: "{2}"}}
          livenessProbe:
            httpGet: {{path: /healthz, port: 8081}}
            initialDelaySeconds: 3
            periodSeconds: 1
            failureThreshold: 4
            terminationGracePeriodSeconds: 1
          volumeMounts: [{{name: site, mountPath: /site}}]
          securityContext: {{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {{drop: [ALL]}}}}
)";

std::string injected(const std::string& text) {
  const auto result = run({"leasekeeper", "inject"}, {}, text);
  REQUIRE_MESSAGE(result.status == 0, result.errors);
  return result.output;
}

// One replica, as a Deployment of its own, so that it can be cut off alone.
class Hooked {
 public:
  enum class Start { as_usual, in_outage };

  Hooked(Release& release, const std::string& name, const Words& flags = {}, Start start = Start::as_usual)
      : release_(release) {
    if (start == Start::in_outage) proxy.refuse();
    std::string arguments;
    for (const auto& word : operator_in_pod(release.site()) + flags) {
      if (word.starts_with('-')) arguments += word + ", ";
    }
    release.kubectl({"create", "--filename=-"},
                    injected(fmt::format(manifest, name, arguments, proxy.port())));
    eventually("its pod is made", [&] {
      for (const auto& one : release.pods()) {
        if (one.name().starts_with(name + "-")) name_ = one.name();
      }
      return !name_.empty();
    });
    if (start == Start::as_usual) await_start(0);
  }

  Pod pod() const { return release_.pod(name_); }
  int restarts() const { return pod().restarts("controller"); }
  pid_t controller() const { return pod().first_process("controller"); }

  void await_start(int restarts) const {
    EVENTUALLY(this->restarts() == restarts && pod().container("controller")["state"]["running"] &&
               pod().controller_state() == "running");
    // Until it serves this, the operator exits if the API server is away, and is no candidate.
    EVENTUALLY(fetch({.url = "http://" + pod().address() + ":8081/healthz", .timeout = 5s}).ok());
  }
  pid_t await_lead() const {
    const Time since = now();
    EVENTUALLY(!release_.site().record().runs(name_).empty() &&
               release_.site().record().runs(name_).back().last > since);
    return controller();
  }

  pid_t shim() const {
    const auto cgroup_of = [](const std::string& pid) { return contents("/proc/" + pid + "/cgroup"); };
    const auto own = cgroup_of(std::to_string(controller()));
    for (const auto& pid : lines(must_run({"ls", "/proc"}))) {
      if (contains(contents("/proc/" + pid + "/cmdline"), "--hook") && cgroup_of(pid) == own)
        return std::stoi(pid);
    }
    throw std::runtime_error("no shim runs in " + name_);
  }

  Proxy proxy{shared_api().port(), Loopback::node};

 private:
  Release& release_;
  std::string name_;
};

Release& with_widgets(Release& release) {
  install_widgets(release.site());
  release.site().grant(lease_right({"get", "create", "update", "watch"}));
  release.site().grant({"", "events", {"create", "patch"}});
  return release;
}

struct HookedPair {
  explicit HookedPair(const Words& flags = {})
      : a(with_widgets(release), "a", flags), leader(a.await_lead()), b(release, "b", flags) {}

  Release release;
  Hooked a;
  pid_t leader;
  Hooked b;
};

// The kubelet can have a dead leader's next process campaigning before the standby looks again, which takes
// that up to 1.1 s. So the former leader hears of the release only later.
void await_takeover(Hooked& former, const Hooked& standby) {
  former.proxy.delay_replies(1500ms);
  standby.await_lead();
  former.proxy.heal();
}

}  // namespace

TEST_CASE(
    "hook: it is paused and resumed past its liveness probe, killed when deposed, and restarted when it "
    "hangs") {
  HookedPair pair;
  for (Hooked* replica : {&pair.b, &pair.a}) replica->proxy.refuse();
  EVENTUALLY(stopped(pair.leader));
  THROUGHOUT(8s, stopped(pair.leader) && !stopped(pair.b.controller()));
  for (Hooked* replica : {&pair.b, &pair.a}) replica->proxy.heal();
  pair.a.await_lead();
  REQUIRE(pair.a.controller() == pair.leader);

  pair.a.proxy.refuse();
  pair.b.await_lead();
  REQUIRE(stopped(pair.leader));
  pair.a.proxy.heal();
  pair.a.await_start(1);
  REQUIRE(pair.release.overlaps() == "");

  const pid_t standby = pair.a.controller();
  ::kill(standby, SIGSTOP);
  EVENTUALLY(!alive(standby));
}

TEST_CASE(
    "hook: the Lease is released when the controller crashes, when its shim dies, and when a paused pod is "
    "deleted") {
  // A Lease that was left to expire would outlast the test's patience.
  HookedPair pair({"--lease-duration=90s", "--renew-deadline=4s"});
  ::kill(pair.leader, SIGKILL);
  await_takeover(pair.a, pair.b);
  pair.a.await_start(1);

  const pid_t second = pair.b.controller();
  ::kill(pair.b.shim(), SIGKILL);
  await_takeover(pair.b, pair.a);
  REQUIRE_FALSE(alive(second));
  REQUIRE(pair.release.overlaps() == "");

  const auto kubeconfig = shared_api().directory() + "/kubeconfig";
  must_run({"leasekeeper", "pause", "--lease=controller", "--kubeconfig", kubeconfig, "-n",
            pair.release.site().name_space()});
  pair.release.kubectl({"delete", "deployment", "a", "--wait=false"});
  pair.release.kubectl({"delete", "pod", pair.a.pod().name(), "--wait=false", "--ignore-not-found"});
  EVENTUALLY(pair.release.site().holder().empty());
}

TEST_CASE(
    "hook: neither a dead keeper nor a stopped shim leaves two at work, and with no shim it elects as ever") {
  HookedPair pair;
  ::kill(pair.a.shim(), SIGSTOP);
  await_takeover(pair.a, pair.b);
  REQUIRE_FALSE(alive(pair.leader));
  pair.a.await_start(1);

  ::kill(pair.a.shim(), SIGKILL);
  EVENTUALLY(contains(pair.a.pod().keeper_status()["whyUnprotected"].text(), "no shim runs"));
  const auto held = pair.b.pod();
  pair.b.proxy.refuse();
  held.signal("leasekeeper", SIGKILL);
  pair.a.await_lead();
  pair.b.proxy.heal();
  pair.b.await_start(1);
  REQUIRE(pair.a.restarts() == 1);
  REQUIRE(pair.release.overlaps() == "");
}

TEST_CASE("hook: an operator that starts in an outage outlasts its liveness probe, and is not restarted") {
  Release release;
  Hooked a(with_widgets(release), "a", {}, Hooked::Start::in_outage);
  EVENTUALLY(a.pod().container("controller")["state"]["running"]);
  THROUGHOUT(15s, a.restarts() == 0);  // The probe gives up after 7 s.
  a.proxy.heal();
  a.await_lead();
  CHECK(a.restarts() == 0);
}

TEST_CASE("hook: a pod that elects nobody runs as it did, with a token or with none") {
  Release release;
  release.kubectl({"create", "--filename=-"},
                  "{\"apiVersion\":\"v1\",\"kind\":\"ServiceAccount\",\"metadata\":{\"name\":\"none\"},"
                  "\"automountServiceAccountToken\":false}");
  for (const std::string account : {"controller", "none"}) {
    release.kubectl({"create", "--filename=-"}, injected(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: {0}}}
spec:
  serviceAccountName: {0}
  securityContext: {{runAsNonRoot: true, runAsUser: 1000, seccompProfile: {{type: RuntimeDefault}}}}
  containers:
    - &one
      name: a
      image: localhost/busybox:test
      securityContext: {{allowPrivilegeEscalation: false, capabilities: {{drop: [ALL]}}}}
    - {{<<: *one, name: b, livenessProbe: {{exec: {{command: ["true"]}}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 1}}}}
    - {{<<: *one, name: c, command: [sleep, "600"], lifecycle: {{postStart: {{exec: {{command: ["true"]}}}}}}}}
)",
                                                                     account)));
  }
  for (const std::string name : {"controller", "none"})
    EVENTUALLY(release.pod(name).ready() && release.pod(name).controller_state() == "running");
  THROUGHOUT(4s, std::ranges::all_of(release.pods(), [](const Pod& pod) {
               return pod.restarts("a") + pod.restarts("b") + pod.restarts("c") +
                          pod.restarts("leasekeeper-3") + pod.restarts("leasekeeper") +
                          pod.restarts("leasekeeper-2") ==
                      0;
             }));
}
