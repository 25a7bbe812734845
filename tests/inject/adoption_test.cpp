// What injection does when it is told nothing, and the shapes of manifest that could mislead it.
#include "inject/injected.h"

namespace leasekeeper::support {
namespace {

const std::string known_lease = "command: [/web], args: [--leader-elect, --leader-election-id=own, {}], {}";

std::string electing(const std::string& argument, const std::string& more = "") {
  return deployment(fmt::format(fmt::runtime(known_lease), argument.empty() ? "--x" : argument, more));
}

TEST_CASE("adoption: with no flag and no command the result is the hook form, and can be removed") {
  const auto input = deployment("args: [serve], livenessProbe: {httpGet: {port: 81, path: /healthz}}");
  const Injected out(input);
  CHECK(out.flags() == Words{"run", "--hook", "--listen=:4040", "--liveness-url=http://127.0.0.1:81/healthz",
                             "--mode=proxy", "--proxy-listen=127.0.0.1:4041", "--share=/run/leasekeeper",
                             "--stop-timeout=28s"});
  CHECK_FALSE(out.controller()["command"]);
  CHECK(out.args() == Words{"serve"});
  CHECK(out.controller()["livenessProbe"]["httpGet"]["port"].as<int>() == 4040);
  CHECK(out.rights().empty());
  CHECK_FALSE(contains(transform(input, {"--output=patch"}).text, "serve"));
  CHECK(YAML::Dump(YAML::Load(removed(transform(input).text))["spec"]["template"]["metadata"]) ==
        "{labels: {app: web}}");
  CHECK(removed(transform(sample("operator")).text) == sample("operator"));
}

TEST_CASE("adoption: each electing container gets a keeper of its own") {
  const Injected out(deployment(
      "args: [--leader-election]}, {name: driver, image: d}, {name: b, args: [--leader-election]}, "
      "{name: c, env: [{name: LEADER_ELECT, value: 'true'}]"));
  CHECK(out.pod()["initContainers"].size() == 3);
  CHECK_FALSE(out.pod()["containers"][1]["lifecycle"]);
  CHECK(out.pod()["containers"][3]["env"][2]["value"].Scalar() == "4045");
  CHECK(out.pod()["containers"][3]["volumeMounts"][1]["name"].Scalar() == "leasekeeper-3");
}

TEST_CASE("adoption: what exclusive mode cannot be sure of gets proxy mode") {
  CHECK(Injected(electing("")).has("--lease=own"));
  for (const auto& input : {
           electing("--webhookServerPort=9443"),
           electing("", "ports: [{name: webhooks, containerPort: 9443}]"),
           electing("--config=/etc/web.yaml"),
           electing("--lease-ttl=$(TTL)"),
           edited(deployment("args: []"), "image: web",
                  "image: registry.example/hardened/cert-manager-controller:v1"),
           sample("operator") + "---\n" + sample("webhook"),
       }) {
    CAPTURE(input);
    CHECK(Injected(input).has("--hook"));
  }
  CHECK(Injected(electing("--config=/etc/web.yaml"), lease).says("may put the Lease in another namespace"));
  CHECK(Injected(electing("")).says("taken to be the pod's"));
  check_refused(electing("--webhookServerPort=9443"), lease, "give --mode proxy");
}

TEST_CASE("adoption: a data plane is only observed, and what cannot be helped is left alone") {
  for (const auto& input : {deployment() + edited(service, "selector:", "type: NodePort, selector:"),
                            deployment("ports: [{containerPort: 80, hostPort: 80}],")}) {
    CHECK(Injected(input).has("--observe-only"));
    CHECK_FALSE(Injected(input, {"--mode=proxy"}).has("--observe-only"));
  }
  CHECK(contains(transform(edited(deployment(), "Deployment", "DaemonSet")).text, "--observe-only"));
  for (const auto* pod : {"os: {name: windows},", "nodeSelector: {kubernetes.io/os: windows},",
                          "hostPID: true,", "hostNetwork: true,", "automountServiceAccountToken: false,"}) {
    CHECK(transform(deployment("", pod)).text == deployment("", pod));
    CHECK(Injected(deployment("", pod)).says("left alone"));
  }
  CHECK(Injected(deployment("", "os: {name: windows},"), lease).says("only on Linux"));
}

TEST_CASE(
    "adoption: the liveness probe of a controller that is only observed does not depend on the keeper") {
  const Injected out(deployment("livenessProbe: {httpGet: {port: 81}},"), {"--observe-only"});
  CHECK(out.controller()["livenessProbe"]["httpGet"]["port"].as<int>() == 81);
}

TEST_CASE("adoption: the keeper fits the pod's ports, resources and sources of variables") {
  const auto keeper = [](const std::string& container, const std::string& pod = "") {
    return YAML::Clone(Injected(deployment(container, pod)).pod()["initContainers"][0]);
  };
  CHECK(Injected(deployment("readinessProbe: {tcpSocket: {port: 4041}},")).has("--listen=:14040"));
  CHECK_FALSE(keeper("")["resources"]["limits"]["cpu"]);
  CHECK(keeper("resources: {limits: {cpu: 1}},")["resources"]["limits"]["cpu"].Scalar() == "500m");
  CHECK_FALSE(keeper("", "resources: {limits: {memory: 40Mi}},")["resources"]);
  CHECK(keeper("envFrom: [{configMapRef: {name: api}}],")["envFrom"][0]["configMapRef"]["name"].Scalar() ==
        "api");
}

TEST_CASE("adoption: --listen moves both ports, and an address that cannot work is refused") {
  const Injected moved(deployment(), {"--listen=:5000"});
  CHECK(moved.has("--listen=:5000"));
  CHECK(moved.has("--proxy-listen=127.0.0.1:5001"));
  for (const std::string address : {"127.0.0.1:5000", ":70000", ":50x", "5000", "nonsense"})
    check_refused(deployment(), {"--listen=" + address}, ("--listen \"" + address + "\"").c_str());
}

TEST_CASE("adoption: a container with a hook of its own gets the sidecar form") {
  const std::string hook = "lifecycle: {postStart: {exec: {command: [warm]}}},";
  CHECK(Injected(deployment(hook)).command() == shim + Words{"/web"});
  check_refused(deployment(hook + " args: []"), {}, "--entrypoint");
}

TEST_CASE("adoption: a container's own address and token go to its keeper") {
  const auto input = deployment(
      "env: [{name: KUBERNETES_SERVICE_HOST, value: api}], "
      "volumeMounts: [{name: t, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}],");
  const Injected out(input);
  CHECK(out.variable("KUBERNETES_SERVICE_HOST") == "api");
  CHECK(out.controller()["env"][0]["value"].Scalar() == "127.0.0.1");
  CHECK(out.sidecar()["volumeMounts"][1]["name"].Scalar() == "t");
  CHECK(out.controller()["volumeMounts"].size() == 2);
}

TEST_CASE("adoption: an election that a variable turns on, and a Lease that any setting names, are seen") {
  check_refused(deployment("args: [], command: [/web], env: [{name: ENABLE_LEADER_ELECTION, value: 'true'}]"),
                lease + Words{"--election-off=none"}, "ENABLE_LEADER_ELECTION turns its election on");
  check_refused(deployment("args: [], command: [/web], env: [{name: LOCK_NAME, value: own}]"),
                lease + Words{"--mode=always-on"}, "the controller's own Lease");
}

TEST_CASE("adoption: timings under other names are carried over") {
  const Injected out(electing("--leaseDuration=2m, --lease-renew-deadline, '100'",
                              "env: [{name: RETRY_PERIOD, value: 20s}]"));
  for (const auto* flag : {"--lease-duration=2m", "--renew-deadline=1m40s", "--retry-period=20s"})
    CHECK_MESSAGE(out.has(flag), flag);
}

TEST_CASE("adoption: probes keep their effect and their timing") {
  const auto starts = deployment("startupProbe: {httpGet: {port: 81}, failureThreshold: 30},");
  CHECK(Injected(starts, lease).has("--startup-url=http://127.0.0.1:81/"));
  CHECK(Injected(starts, lease).has("--start-timeout=300s"));
  CHECK(Injected(starts, {"--mode=always-on"}).controller()["startupProbe"]);
  CHECK(Injected(deployment("startupProbe: {tcpSocket: {port: 81}},"), lease)
            .says("its startupProbe is dropped"));

  const Injected out(
      deployment(
          "livenessProbe: {httpGet: {port: 81}, timeoutSeconds: 15, periodSeconds: 5, failureThreshold: 8},"),
      lease);
  CHECK(out.variable("LEASEKEEPER_HEALTH_TIMEOUT") == "15s");
  CHECK(out.variable("LEASEKEEPER_HEALTH_PERIOD") == "5s");
  CHECK(out.variable("LEASEKEEPER_HEALTH_FAILURES") == "8");
}

TEST_CASE("adoption: an image with no entry point, and one message for all that is missing") {
  CHECK(Injected(deployment("args: [/web, --leader-elect]"), lease + Words{"--entrypoint=none"}).command() ==
        shim);
  for (const auto* missing : {"--lease NAME", "--election-off", "--entrypoint", "--mode proxy"})
    check_refused(deployment("args: []"), {"--mode=exclusive"}, missing);
}

TEST_CASE("adoption: no permission comes unasked or unsaid") {
  const auto metrics = edited(service, "selector:", "ports: [{name: http-metrics, port: 80}], selector:");
  CHECK(Injected(deployment() + metrics, lease).rights().size() == 3);
  CHECK(Injected(deployment() + service, lease).says("may patch the namespace's pods"));
}

TEST_CASE("adoption: empty input, and workloads that were passed over, get a notice") {
  for (const auto* input : {"", "\n---\n# nothing\n"}) {
    for (const auto& flags : {Words{}, Words{"--remove"}})
      CHECK(Injected(input, flags).says("the input is empty"));
  }
  CHECK(Injected(sample("cert-manager")).says("1 of the workloads is left alone"));
}

TEST_CASE("adoption: injecting again upgrades the image and sets the resources") {
  const Injected out(transform(deployment()).text,
                     {"--image=new:2", "--resources=requests.cpu=1,limits.memory=1Gi"});
  CHECK(out.sidecar()["image"].Scalar() == "new:2");
  CHECK(out.sidecar()["resources"]["requests"]["cpu"].Scalar() == "1");
  CHECK(out.sidecar()["resources"]["limits"]["memory"].Scalar() == "1Gi");
  check_refused(deployment(), {"--resources=memory=lots"}, "requests.cpu=20m");
  check_refused(deployment(), {"--resources=requests.memory=1G"}, "give a limits.memory");
  const auto limited = deployment("resources: {limits: {cpu: 1}},");
  check_refused(limited, {"--resources=requests.cpu=0.6"}, "give a limits.cpu");
  CHECK(contains(transform(limited, {"--resources=requests.cpu=0.5,requests.memory=134M"}).text, "134M"));
}

TEST_CASE(
    "adoption: the pod suits noexec disks, Istio, OpenShift, a default deny and a list of kubeconfigs") {
  const Injected out(deployment(), lease);
  CHECK(out.pod()["volumes"][0]["emptyDir"]["medium"].Scalar() == "Memory");
  CHECK(out.sidecar()["startupProbe"]["exec"]);
  CHECK_FALSE(out.sidecar()["securityContext"]["runAsUser"]);

  const std::string deny =
      "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: team}, "
      "spec: {podSelector: {}, policyTypes: [Ingress]}}\n";
  const auto opened = transform(deployment() + deny).text;
  CHECK(Injected(opened)
            .object("NetworkPolicy", "web-leasekeeper")["spec"]["ingress"][0]["ports"][0]["port"]
            .as<int>() == 4040);
  CHECK(occurrences(removed(opened), "NetworkPolicy") == 1);
  CHECK(occurrences(transform(deployment() + edited(deny, "Ingress", "Egress")).text, "NetworkPolicy") == 1);

  const Injected two(deployment("env: [{name: KUBECONFIG, value: '/a/k:/b/k'}], volumeMounts: [{name: a, "
                                "mountPath: /a}, {name: b, mountPath: /b}],"),
                     lease);
  CHECK(two.variable("KUBECONFIG") == "/a/k:/b/k");
  CHECK_FALSE(two.has("--kubeconfig=/a/k:/b/k"));
  CHECK(two.sidecar()["volumeMounts"].size() == 3);
}

}  // namespace
}  // namespace leasekeeper::support
