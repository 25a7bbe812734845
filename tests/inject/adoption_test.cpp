// What injection does when it is told nothing, and the shapes of manifest that could mislead it.
#include <map>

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
  CHECK(out.flags() == Words{"run", "--fail-open", "--hook", "--listen=:4040",
                             "--liveness-url=http://127.0.0.1:81/healthz", "--mode=proxy",
                             "--proxy-listen=127.0.0.1:4041", "--share=/run/leasekeeper",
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
  CHECK(out.pod()["containers"][3]["volumeMounts"][1]["name"].Scalar() == "leasekeeper-3-account");
}

TEST_CASE("adoption: with no flag, neither an image nor an argument chooses the mode") {
  for (const auto& input : {electing(""), sample("flux"), sample("cert-manager"), sample("power-manager"),
                            sample("ingress-nginx"), sample("operator") + "---\n" + sample("webhook"),
                            deployment() + edited(service, "selector:", "type: LoadBalancer, selector:")}) {
    CAPTURE(input);
    const Injected out(input);
    CHECK(out.has("--hook"));
    CHECK(out.rights().empty());
    for (const auto* flag : {"--lease", "--on-deadline", "--max-", "--observe-only"})
      CHECK_FALSE(contains(YAML::Dump(out.sidecar()["args"]), flag));
    CHECK(occurrences(transform(input).text, "=false") == occurrences(input, "=false"));
  }
  CHECK(Injected(deployment("command: [/web], args: [--leader-elect=false]")).says("with --mode exclusive"));
}

TEST_CASE("adoption: exclusive mode says what it is not sure of") {
  CHECK(Injected(electing(""), exclusive).has("--lease=own"));
  CHECK(Injected(electing(""), exclusive).says("taken to be the pod's"));
  CHECK(Injected(electing("--config=/etc/web.yaml"), lease).says("may put the Lease in another namespace"));
  check_refused(electing("--webhookServerPort=9443"), lease, "give --mode proxy");
  check_refused(electing("--lease-ttl=$(TTL)"), exclusive, "give --lease-duration");
  check_refused(edited(deployment("args: []"), "image: web",
                       "image: registry.example/hardened/cert-manager-controller:v1"),
                exclusive, "give --entrypoint");
}

TEST_CASE("adoption: the annotation for proxy mode is the owner's word that the Lease is to be kept") {
  const std::string word = "leasekeeper.io/mode: proxy";
  CHECK(Injected(deployment("", "", word)).has("--on-deadline=pause"));
  CHECK_FALSE(Injected(deployment("", "", word), {"--on-deadline=stop"}).has("--on-deadline=pause"));
  CHECK_FALSE(Injected(deployment(), {"--mode=proxy"}).has("--on-deadline=pause"));
}

TEST_CASE("adoption: the metrics page is one that the pod declares") {
  const auto finds = [](const std::string& manifest, const std::string& url) {
    return Injected(manifest).has("--found-metrics-url=" + url);
  };
  const std::string named =
      "ports: [{name: web, containerPort: 80}, {name: http-prom, containerPort: 8080}],";
  CHECK(finds(deployment(named), "http://127.0.0.1:8080/metrics"));
  CHECK(finds(deployment(named + "args: [--metrics-bind-address, ':8443'],"),
              "https://127.0.0.1:8443/metrics"));
  CHECK(finds(edited(deployment(), "metadata: {labels:",
                     "metadata: {annotations: {prometheus.io/port: '9402', prometheus.io/path: /m}, labels:"),
              "http://127.0.0.1:9402/m"));
  for (const auto* container : {"ports: [{containerPort: 8080}],", "args: [--metrics-bind-address=0],",
                                "args: ['--metrics-addr=:99999'],"})
    CHECK_FALSE(contains(transform(deployment(container)).text, "metrics-url"));
}

TEST_CASE("adoption: a data plane is never paused, and what cannot be helped is left alone") {
  const auto on_host_port = deployment("ports: [{containerPort: 80, hostPort: 80}],");
  CHECK(Injected(on_host_port).has("--on-deadline=pass"));
  CHECK_FALSE(Injected(on_host_port).has("--observe-only"));
  CHECK_FALSE(Injected(on_host_port, {"--mode=proxy"}).has("--on-deadline=pass"));
  CHECK(contains(transform(edited(deployment(), "Deployment", "DaemonSet")).text, "--on-deadline=pass"));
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

TEST_CASE(
    "adoption: a hook of its own or a private process namespace gets the sidecar form, or is left alone") {
  const std::string hook = "lifecycle: {postStart: {exec: {command: [warm]}}},";
  const std::string unshared = "shareProcessNamespace: false,";
  CHECK(Injected(deployment(hook)).command() == shim + Words{"/web"});
  CHECK(Injected(deployment("", unshared)).command() == shim + Words{"/web"});
  CHECK_FALSE(Injected(deployment("", unshared)).pod()["shareProcessNamespace"].as<bool>());
  for (const auto& input : {deployment(hook + " args: []"), deployment("args: []", unshared)}) {
    CHECK(transform(input).text == input);
    CHECK(Injected(input).says("give --entrypoint"));
    CHECK(Injected(input, {"--entrypoint=/web"}).command() == shim + Words{"/web"});
  }
}

// The controller's variables, as the kubelet works them out. Every Secret holds ".secret".
std::map<std::string, std::string> variables_with(const std::string& own) {
  const auto input = deployment("env: [" + own + "],");
  CHECK(
      YAML::Load(removed(transform(input).text))["spec"]["template"]["spec"]["containers"][0]["env"].size() ==
      YAML::Load("[" + own + "]").size());
  std::map<std::string, std::string> values;
  for (const auto& variable : Injected(input).controller()["env"]) {
    auto value = variable["value"].as<std::string>(".secret");
    for (const auto& earlier : values) {
      if (contains(value, "$(" + earlier.first + ")"))
        value = edited(value, "$(" + earlier.first + ")", earlier.second);
    }
    values[variable["name"].Scalar()] = value;
  }
  return values;
}

TEST_CASE("adoption: every variable leads to the relay, and past a proxy") {
  CHECK(variables_with("")["KUBERNETES_SERVICE_PORT_HTTPS"] == "4041");
  CHECK_FALSE(variables_with("").contains("NO_PROXY"));
  const std::string proxy = "{name: HTTPS_PROXY, value: 'http://proxy'}, ";
  CHECK(variables_with(proxy)["NO_PROXY"] == "127.0.0.1");
  CHECK(variables_with(proxy + "{name: NO_PROXY, value: .svc}")["NO_PROXY"] == ".svc,127.0.0.1");
  CHECK(variables_with(proxy + "{name: NO_PROXY, value: '*'}")["NO_PROXY"] == "*");
  CHECK(variables_with(proxy + "{name: no_proxy, value: .svc}")["NO_PROXY"] == ".svc,127.0.0.1");
  auto from_secret = variables_with(
      proxy +
      "{name: NO_PROXY, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: COPY, value: $(NO_PROXY)}");
  CHECK(from_secret["NO_PROXY"] == ".secret,127.0.0.1");
  CHECK(from_secret["COPY"] == ".secret,127.0.0.1");
}

TEST_CASE("adoption: a Guaranteed pod stays so in every mode") {
  const auto input = deployment("resources: {limits: {cpu: 0.5, memory: 1Gi}, requests: {cpu: 500m}},");
  for (const auto& flags : {Words{}, lease, Words{"--resources=requests.cpu=1"}}) {
    const auto resources = YAML::Clone(Injected(input, flags).sidecar()["resources"]);
    CHECK(resources["limits"].size() == 2);
    CHECK(YAML::Dump(resources["requests"]) == YAML::Dump(resources["limits"]));
  }
}

TEST_CASE("adoption: a container's own address and token go to its keeper") {
  const auto input = deployment(
      "env: [{name: KUBERNETES_SERVICE_HOST, value: api}], "
      "volumeMounts: [{name: t, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}],");
  const Injected out(input);
  CHECK(out.variable("KUBERNETES_SERVICE_HOST") == "api");
  CHECK(out.controller()["env"][0]["value"].Scalar() == "127.0.0.1");
  CHECK(out.sidecar()["volumeMounts"][2]["name"].Scalar() == "t");
  CHECK(out.controller()["volumeMounts"].size() == 2);
  CHECK_FALSE(out.controller()["volumeMounts"][1]["subPath"]);
}

TEST_CASE("adoption: an election that a variable turns on, and a Lease that any setting names, are seen") {
  check_refused(deployment("args: [], command: [/web], env: [{name: ENABLE_LEADER_ELECTION, value: 'true'}]"),
                lease + Words{"--election-off=none"}, "ENABLE_LEADER_ELECTION turns its election on");
  check_refused(deployment("args: [], command: [/web], env: [{name: LOCK_NAME, value: own}]"),
                lease + Words{"--mode=always-on"}, "the controller's own Lease");
}

TEST_CASE("adoption: a timing or namespace under another name is asked for, and never passed over") {
  for (const auto& [input, flag] : std::map<std::string, std::string>{
           {electing("--leaseDuration=2m"), "--lease-duration=2m"},
           {electing("--lease-renew-deadline, '12'"), "--renew-deadline=12s"},
           {electing("", "env: [{name: RETRY_PERIOD, value: 3s}]"), "--retry-period=3s"},
           {electing("", "env: [{name: LEADER_ELECTION_NAMESPACE, value: far}]"), "--namespace=far"}}) {
    check_refused(input, exclusive, ("give " + flag.substr(0, flag.find('='))).c_str());
    CHECK(Injected(input, exclusive + Words{flag}).has(flag));
  }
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
  check_refused(deployment() + service, lease, "Service/web would also reach standbys");
  CHECK(Injected(sample("flux"), exclusive).says("may patch the namespace's pods"));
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

TEST_CASE("adoption: the pod suits noexec disks, Istio, OpenShift and a default deny") {
  const Injected out(deployment(), lease);
  CHECK(out.pod()["volumes"][0]["emptyDir"]["medium"].Scalar() == "Memory");
  CHECK(out.sidecar()["lifecycle"]["postStart"]["exec"]);
  CHECK_FALSE(out.sidecar()["startupProbe"]);
  CHECK_FALSE(out.sidecar()["securityContext"]["seccompProfile"]);
  CHECK(Injected(deployment("securityContext: {seccompProfile: {type: RuntimeDefault}},"))
            .sidecar()["securityContext"]["seccompProfile"]);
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
}

TEST_CASE("adoption: of a list of kubeconfigs, the keeper's must be named") {
  const std::string two =
      "env: [{name: KUBECONFIG, value: '/a/k:/b/k'}], volumeMounts: [{name: a, mountPath: /a}, {name: b, "
      "mountPath: /b}],";
  check_refused(deployment(two), lease, "give one file in the annotation leasekeeper.io/kubeconfig");
  const Injected named(deployment(two, "", "leasekeeper.io/kubeconfig: /b/k"), lease);
  CHECK(named.has("--kubeconfig=/b/k"));
  CHECK(named.sidecar()["volumeMounts"][1]["name"].Scalar() == "b");
}

}  // namespace
}  // namespace leasekeeper::support
