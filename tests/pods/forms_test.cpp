#include "pods/release.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

Words service_addresses(Release& release) {
  Words addresses;
  const auto slices = shared_api().get(release.site().path("endpointslices", "discovery.k8s.io"));
  for (const auto& slice : slices["items"].items()) {
    for (const auto& endpoint : slice["endpoints"].items()) {
      if (endpoint["conditions"]["ready"].boolean() == true)
        addresses.push_back(endpoint["addresses"].items().at(0).text());
    }
  }
  return addresses;
}

std::string replace(std::string text, const std::string& part, const std::string& with) {
  return text.replace(text.find(part), part.size(), with);
}

}  // namespace

TEST_CASE("a failing liveness probe restarts the controller in place, and the Service follows the leader") {
  Release release;
  release.install(R"(
controller:
  args: [listen=8081]
  ports: [{name: health, containerPort: 8081}]
  livenessProbe: {httpGet: {path: /healthz, port: health}}
  readinessProbe: {httpGet: {path: /readyz, port: health}}
keeper: {probeInterval: 2s}
service: {enabled: true, ports: [{port: 80, targetPort: health}]}
)");
  const auto first = release.await_leader();
  EVENTUALLY(service_addresses(release) == Words{first.address()});

  release.tell("health=fail");
  EVENTUALLY(release.runs().size() == 2);
  REQUIRE(release.runs()[1].start.reason == "stuck");
  REQUIRE(release.runs()[1].start.replica == first.name());
  REQUIRE(release.pod(first.name()).restarts("controller") == 0);

  release.kubectl({"delete", "pod", first.name()});
  release.await_rollout();
  const auto second = release.await_leader();
  EVENTUALLY(service_addresses(release) == Words{second.address()});
}

TEST_CASE("the attach form restarts a controller in a shared PID namespace") {
  Release release;
  release.install(R"(
mode: always-on
attach: test-controller
replicaCount: 1
controller:
  args: [listen=8081]
  securityContext: {runAsUser: 101}
  readinessProbe: {exec: {command: [wget, -qO-, "http://127.0.0.1:8081/healthz"]}, periodSeconds: 2}
keeper: {healthUrl: "http://127.0.0.1:8081/healthz", probeInterval: 2s, drainTime: 0, startTimeout: 10s}
)");
  const auto pod = release.await_leader();
  release.tell("health=fail");
  EVENTUALLY(release.runs().size() == 2);
  REQUIRE(release.runs()[0].count("SIGTERM") == 1);
  EVENTUALLY(release.pod(pod.name()).restarts("controller") == 1);
  release.await_rollout();
  REQUIRE(release.pod(pod.name()).restarts("leasekeeper") == 0);
}

TEST_CASE("the example pod works, and the binary resolves names, in images like distroless and Alpine") {
  for (const std::string image : {"distroless", "alpine"}) {
    INFO(image);
    Release release;
    auto manifest = replace(contents("examples/pod.yaml"), "my-controller:v1", image + ":test");
    manifest = replace(manifest, "/controller]", "/run/leasekeeper/leasekeeper]");
    manifest =
        replace(manifest, "args: [--leader-elect=false]", R"(args: [status, --watch, --lease=my-controller]
      env: [{name: KUBERNETES_SERVICE_HOST, value: kubernetes.default.svc}])");
    release.kubectl({"create", "--filename=-"}, manifest);
    EVENTUALLY(release.pod("my-controller").ready());
    EVENTUALLY(
        contains(release.kubectl({"logs", "my-controller", "--container=controller"}), "my-controller_"));
  }
}
