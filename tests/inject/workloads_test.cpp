// What injection decides for exclusive and always-on mode.
#include "inject/injected.h"

namespace leasekeeper::support {
namespace {

const Words nginx = {"--profile=ingress-nginx"};

TEST_CASE("inject: a kubebuilder operator needs only its Lease's name") {
  const Injected out(sample("operator"), lease);
  CHECK(out.command() == shim + Words{"/manager"});
  CHECK(out.args().at(1) == "--leader-elect=false");
  CHECK(out.flags() == Words{"run", "--health-url=http://127.0.0.1:8081/healthz", "--lease=own",
                             "--probe-interval=20s", "--ready-url=http://127.0.0.1:8081/readyz",
                             "--share=/run/leasekeeper", "--start-timeout=75s", "--stop-timeout=8s"});
  CHECK_FALSE(out.controller()["livenessProbe"]);
  CHECK_FALSE(out.controller()["readinessProbe"]);
  CHECK(out.sidecar()["restartPolicy"].Scalar() == "Always");
  CHECK(out.controller()["volumeMounts"][0]["name"].Scalar() == out.pod()["volumes"][0]["name"].Scalar());
  CHECK_FALSE(out.object("Service")["spec"]["selector"]["leasekeeper.io/role"]);  // It is for metrics.
  CHECK(out.object("RoleBinding")["subjects"][0]["name"].Scalar() == "widget-controller-manager");
  CHECK(out.rights() == Words{"widget-system leases/own get,update,watch", "widget-system leases create",
                              "widget-system events create"});
}

TEST_CASE("inject: Flux keeps its Leases, timings and grace periods") {
  const Injected source(sample("flux"), exclusive, "source-controller");
  CHECK(source.command() == shim + Words{"source-controller"});
  CHECK(source.args().back() == "--enable-leader-election=false");
  CHECK(source.flags() == Words{"run", "--health-url=http://127.0.0.1:9440/healthz",
                                "--lease=source-controller-leader-election", "--lease-duration=35s",
                                "--max-reconcile-time=2h", "--metrics-url=http://127.0.0.1:8080/metrics",
                                "--mode=exclusive", "--ready-url=http://127.0.0.1:9090/",
                                "--ready-when=leading", "--renew-deadline=30s", "--retry-period=5s",
                                "--share=/run/leasekeeper", "--stop-timeout=8s"});
  CHECK(source.object("Service", "source-controller")["spec"]["selector"].size() == 1);
  CHECK(Injected(sample("flux"), exclusive, "helm-controller").has("--stop-timeout=598s"));
  CHECK(Injected(sample("flux"), exclusive, "notification-controller").has("--label-pod"));

  const auto sharded = edited(sample("flux"), "--log-encoding=json", "--watch-label-selector=shard=a");
  check_refused(sharded, exclusive, "because of its --watch-label-selector");
  CHECK(Injected(sharded, {"--workload=source-controller", "--lease=hashed"}).has("--lease=hashed"));
  check_refused(sharded, {"--mode=always-on"}, "give --watch-lease");

  const auto pair = edited(sample("flux"), "replicas: 1", "replicas: 2");
  check_refused(pair, exclusive, "give --ready-when=healthy --label-pod");
  CHECK(Injected(pair, exclusive + Words{"--ready-when=healthy", "--label-pod"})
            .object("Service", "source-controller")["spec"]["selector"]["leasekeeper.io/role"]);
  const Injected both(pair, {"--mode=always-on"}, "source-controller");
  CHECK(both.has("--watch-lease=source-controller-leader-election"));
  CHECK_FALSE(both.has("--ready-when=leading"));
}

TEST_CASE("inject: every Flux profile names its controller's program and Lease") {
  for (const std::string name :
       {"source-controller", "kustomize-controller", "helm-controller", "notification-controller",
        "image-reflector-controller", "image-automation-controller", "source-watcher"}) {
    const auto lone = edited(deployment("args: []"), "replicas: 2", "strategy: {type: Recreate}");
    const Injected out(edited(lone, "image: web", "image: 'mirror:5000/fluxcd/" + name + ":v1'"), exclusive);
    CHECK(out.command().back() == name);
    CHECK(out.has("--lease=" + name + "-leader-election"));
  }
}

TEST_CASE("inject: cert-manager's Leases are in kube-system, and its webhook is left alone") {
  const Injected out(sample("cert-manager"), exclusive, "cert-manager");
  CHECK(out.command().back() == "/app/cmd/controller/controller");
  CHECK(out.args().back() == "--leader-elect=false");
  for (const auto* flag :
       {"--lease=cert-manager-controller", "--namespace=kube-system", "--lease-duration=60s",
        "--renew-deadline=40s", "--retry-period=15s", "--probe-interval=27s"}) {
    CHECK_MESSAGE(out.has(flag), flag);
  }
  CHECK(std::ranges::count(out.rights(),
                           "kube-system leases/cert-manager-cainjector-leader-election get,update,watch") ==
        1);
  CHECK(out.object("RoleBinding", "cert-manager-leasekeeper.cert-manager")["subjects"][0]["namespace"]
            .Scalar() == "cert-manager");
  CHECK_FALSE(out.object("Deployment", "cert-manager-webhook")["spec"]["template"]["spec"]["initContainers"]);
}

TEST_CASE("inject: ingress-nginx is attached to, and no argument of the keeper matches its pkill") {
  const Injected out(sample("ingress-nginx"), {"--mode=always-on"});
  CHECK(out.pod()["shareProcessNamespace"].as<bool>());
  CHECK(out.flags() == Words{"run"});
  CHECK(out.variable("LEASEKEEPER_ATTACH") == "nginx-ingress-controller");
  CHECK(out.variable("LEASEKEEPER_MODE") == "always-on");
  CHECK(out.variable("LEASEKEEPER_WATCH_LEASE") == "ingress-nginx-leader");
  CHECK(out.variable("LEASEKEEPER_MAX_OUTAGE") == "0");
  CHECK(out.says("--update-status-on-shutdown=false"));
  CHECK(out.sidecar()["securityContext"]["runAsUser"].as<int>() == 101);
  CHECK(out.sidecar()["readinessProbe"]["httpGet"]["path"].Scalar() == "/in-service");
  CHECK(out.controller()["livenessProbe"]);
  CHECK_FALSE(out.controller()["command"]);

  CHECK(Injected(edited(sample("ingress-nginx"), "replicas: 1", "replicas: 2"), nginx)
            .variable("LEASEKEEPER_MAX_OUTAGE")
            .empty());
  CHECK(Injected(edited(sample("ingress-nginx"), "--election-id=ingress-nginx-leader",
                        "--disable-leader-election=true"),
                 nginx)
            .variable("LEASEKEEPER_WATCH_LEASE")
            .empty());
  check_refused(sample("ingress-nginx"), {"--lease=ingress-nginx-leader"}, "the controller's own Lease");
  check_refused(edited(sample("ingress-nginx"), "runAsUser: 101", "runAsGroup: 82"), nginx,
                "give --run-as-user");
}

TEST_CASE("inject: the power manager's election is on unless it is turned off") {
  CHECK(Injected(sample("power-manager"), exclusive).has("--metrics-url=http://127.0.0.1:8080/metrics"));
  const auto moved = edited(sample("power-manager"), "--enable-leader-election", "--metrics-addr=:9000");
  check_refused(moved, exclusive, "give --metrics-url");
  const Injected out(moved, exclusive + Words{"--metrics-url=http://127.0.0.1:9000/metrics"});
  CHECK(out.args() ==
        Words{"--metrics-addr=:9000", "--zap-log-level", "3", "--enable-leader-election=false"});
  CHECK(out.has("--lease=power-operator-6846766c"));
  CHECK(out.has("--renew-deadline=20s"));
  CHECK(out.has("--metrics-url=http://127.0.0.1:9000/metrics"));
}

TEST_CASE("inject: what it does not know, it asks for") {
  check_refused(deployment(), exclusive, "give --lease NAME");
  check_refused(deployment("args: [--leader-elect]"), lease, "give --entrypoint");
  check_refused(deployment("command: [/web], args: []"), lease, "--election-off=");
  check_refused(deployment("command: [sh, -c], args: [web --leader-elect]"), lease, "a shell script");
  check_refused(deployment("command: [/web], args: [--leader-elect, --leader-election-id=$(ID)]"), exclusive,
                "give --lease");
  check_refused(deployment("command: [/web], args: [--leader-elect]}, {name: b, args: [--leader-elect]"),
                lease, "--container with one of main, b");
  check_refused(deployment("args: []") + edited(deployment("args: []"), "name: web", "name: b"), exclusive,
                "give --workload with one of Deployment/web, Deployment/b");
  check_refused(edited(deployment("command: [/web], args: [--leader-elect, --leader-election-namespace=far]"),
                       "namespace: team,", ""),
                lease, "--workload-namespace");
  check_refused(edited(deployment(), "namespace: team,", ""), lease + Words{"--namespace=far"},
                "give --workload-namespace");

  check_refused(deployment("command: [/bin/bash, -e, -cx, exec web --leader-elect], args: []"),
                lease + Words{"--election-off=--leader-elect=false"}, "a shell script");
  const auto scheduler =
      deployment("command: [/web], args: [--leader-elect, --leader-elect-resource-name=mine]");
  check_refused(scheduler, exclusive, "give --namespace");
  CHECK(Injected(scheduler, exclusive + Words{"--namespace=kube-system"}).has("--lease=mine"));
  check_refused(deployment("env: [{name: KUBECONFIG, valueFrom: {secretKeyRef: {name: s, key: k}}}],"), lease,
                "the path of its kubeconfig");
  check_refused(deployment("command: [/web], args: [--leader-elect, --kubeconfig=/etc/$(FILE)]"), lease,
                "the path of its kubeconfig");

  const Injected told(
      deployment("args: [serve]"),
      lease + Words{"--entrypoint=/bin/python", "--entrypoint=web.py", "--election-off=--standalone"});
  CHECK(told.command() == shim + Words{"/bin/python", "web.py"});
  CHECK(told.args() == Words{"serve", "--standalone"});
  CHECK(Injected(deployment("command: [/web], args: [serve]"), lease + Words{"--election-off=none"}).args() ==
        Words{"serve"});
}

TEST_CASE("inject: unsafe settings are refused") {
  check_refused(sample("power-manager"), lease, "own election uses \"power-operator-6846766c\"");
  check_refused(sample("power-manager"), exclusive + Words{"--namespace=other"},
                "own election uses \"intel-power\"");
  check_refused(sample("flux"), {"--entrypoint=/one"}, "--entrypoint is for one workload");
  check_refused(deployment(), lease + Words{"--election-off=none"},
                "its --leader-elect turns its election on");
  check_refused(deployment(), lease + Words{"--election-off=--enable-leader-election=false"},
                "its --leader-elect turns its election on");
  check_refused(sample("cert-manager"), {"--election-off=none"}, "on unless an argument turns it off");
  check_refused(deployment(), {"--mode=always-on", "--lease=own", "--watch-lease=team/own"},
                "the controller's own Lease");
  check_refused(deployment(), {"--mode=always-on", "--lease=1a2b.example.com"},
                "give its own as --watch-lease");
  check_refused(deployment(), {"--mode=always-on", "--lease=keeper"}, "give its own as --watch-lease");
  CHECK(Injected(deployment(), {"--mode=always-on", "--lease=keeper", "--watch-lease=own"})
            .has("--lease=keeper"));
  check_refused(sample("ingress-nginx"), {"--mode=exclusive"}, "cannot hold back a start");
  check_refused(sample("flux"), lease, "--lease is for one workload");
  check_refused(deployment(), lease + Words{"--identity=me"}, "the same on every replica");
  check_refused(deployment(), lease + Words{"--renew-deadline=15s"}, "it must exceed --renew-deadline");
  check_refused(deployment(), lease + Words{"--ready-when=leading"}, "a rollout would never end");
  check_refused(deployment(), lease + Words{"--listen=127.0.0.1:4040"}, "the kubelet must reach it");
  check_refused(deployment("ports: [{containerPort: 4040}],"), lease, "give --listen");
  check_refused(deployment("", "automountServiceAccountToken: false,"), lease, "no credentials");
  check_refused(deployment("", "", "leasekeeper.io/leese: own"), lease,
                "leasekeeper.io/leese names no setting");
  check_refused(deployment("command: [/web], args: [--leader-elect]}, {name: main, image: other"), lease,
                "two containers are named \"main\"");
  check_refused(deployment(), {"--workload=wbe"}, "the input has Deployment/web");
  check_refused(deployment(), {"--profile=flux"}, "choose one of generic, kubebuilder");
}

TEST_CASE("inject: the election's arguments are read as the controller reads them") {
  const auto input = deployment(
      "command: [/web, -leader-elect=true], args: [--leader-election-id, mine, "
      "--leader-election-lease-duration=137s, --leader-election-renew-deadline=107s, --leader-elect]");
  check_refused(edited(input, "mine,", "mine, --leader-election-namespace=$(NS),"), exclusive,
                "give --namespace");
  const Injected out(input, exclusive);
  CHECK(out.flags() == Words{"run", "--lease=mine", "--lease-duration=137s", "--mode=exclusive",
                             "--renew-deadline=107s", "--share=/run/leasekeeper", "--stop-timeout=28s"});
  CHECK(out.command().back() == "--leader-elect=false");
  CHECK(out.args().back() == "--leader-elect=false");
}

TEST_CASE("inject: a webhook's backend is never exclusive") {
  const auto with_webhook = sample("operator") + "---\n" + sample("webhook");
  check_refused(with_webhook, lease, "backend of ValidatingWebhookConfiguration/widget-validation");
  check_refused(with_webhook, lease + Words{"--mode=exclusive"}, "give --mode always-on");
  check_refused(deployment("ports: [{name: webhook-server, containerPort: 9443}],"), lease,
                "it seems to serve a webhook");
  check_refused(deployment("command: [/web], args: [--leader-elect, --webhook-port=9443]"), lease,
                "it seems to serve a webhook");
  for (const std::string caller :
       {"CustomResourceDefinition\nspec: {conversion: {webhook: {clientConfig: {service: {name: web}}}}}",
        "APIService\nspec: {service: {name: web, namespace: team}}"}) {
    check_refused(fmt::format("{}{}---\nkind: {}\n", deployment(), service, caller), lease,
                  "give --mode always-on");
  }

  const Injected out(with_webhook, {"--mode=always-on", "--watch-lease=own"});
  CHECK(out.args().at(1) == "--leader-elect");
  CHECK(out.has("--lease=widget-controller-manager-leasekeeper"));
  CHECK(out.object("Service", "widget-webhook")["spec"]["selector"].size() == 1);
  CHECK(out.rights().at(2) ==
        "widget-system leases/widget-controller-manager-leasekeeper-restart get,update");
  CHECK(out.rights().at(3) == "widget-system leases/own get");
}

TEST_CASE("inject: a Service is narrowed only where that is needed and harmless") {
  const auto narrowed = [](const std::string& input, const Words& flags = {}) {
    return Injected(input, lease + flags).object("Service")["spec"]["selector"].size() == 2;
  };
  const Words label{"--label-pod"};
  CHECK(narrowed(deployment() + service, label));
  CHECK_FALSE(narrowed(deployment() + service, {"--label-pod=false"}));
  for (const auto& flags : {Words{}, label}) {
    CHECK_FALSE(narrowed(deployment() + edited(service, "selector:", "clusterIP: None, selector:"), flags));
    CHECK_FALSE(narrowed(deployment() + edited(service, "name: web", "name: web, namespace: other"), flags));
  }

  const auto lone = edited(deployment(), "replicas: 2", "strategy: {type: Recreate}") + service;
  check_refused(lone, lease, "give --label-pod, or --ready-when=leading");
  CHECK_FALSE(narrowed(lone, {"--ready-when=leading"}));
  check_refused(deployment() + service + edited(deployment("args: []"), "name: web", "name: b"),
                lease + label, "it also selects Deployment/b");
}

TEST_CASE("inject: probes that the keeper cannot make stay where they can") {
  const auto input = deployment(
      "livenessProbe: {exec: {command: [check]}}, startupProbe: {tcpSocket: {port: 1}, failureThreshold: "
      "30}, "
      "readinessProbe: {httpGet: {port: 8443, scheme: HTTPS, path: ready}}, lifecycle: {postStart: {}},");
  const Injected alone(input, lease);
  CHECK_FALSE(alone.controller()["livenessProbe"]);
  CHECK_FALSE(alone.controller()["startupProbe"]);
  CHECK(alone.says("its livenessProbe is dropped"));
  CHECK(alone.says("postStart"));
  CHECK(alone.has("--ready-url=https://127.0.0.1:8443/ready"));
  CHECK(alone.has("--start-timeout=330s"));

  const Injected always_on(input, {"--mode=always-on"});
  CHECK(always_on.controller()["livenessProbe"]);
  CHECK(always_on.controller()["startupProbe"]);

  const auto off_loopback = deployment(
      "command: [/web], args: [--leader-elect, '--probes=$(POD_IP):81'], livenessProbe: {httpGet: {port: "
      "81}}");
  CHECK(Injected(off_loopback, lease).has("--health-url=http://127.0.0.1:81/"));
  CHECK(contains(transform(off_loopback, lease).text, "status.podIP"));
}

TEST_CASE("inject: flags beat annotations, which choose workloads and beat the profile") {
  const auto input = deployment(
      "", "",
      R"(leasekeeper.io/lease: noted, leasekeeper.io/image: "i:1", leasekeeper.io/evict-when-stuck: "true", )"
      R"(leasekeeper.io/restart-on-log: "one $(A)\ntwo: #$")");
  const Injected out(input, {"--image=i:2"});
  CHECK(out.sidecar()["image"].Scalar() == "i:2");
  CHECK(out.flags() == Words{"run", "--evict-when-stuck", "--lease=noted", "--restart-on-log=one $$(A)",
                             "--restart-on-log=two: #$", "--share=/run/leasekeeper", "--stop-timeout=28s"});
  CHECK(out.rights().back() == "team pods/eviction create");

  const auto noted = [](const std::string& annotation) {
    return edited(sample("flux"), "prometheus.io/port: \"8080\"", annotation);
  };
  CHECK(Injected(noted("leasekeeper.io/max-reconcile-time: 5m"), exclusive).has("--max-reconcile-time=5m"));
  CHECK(occurrences(transform(noted("leasekeeper.io/inject: 'true'"), exclusive).text, "kind: RoleBinding") ==
        1);
  CHECK(occurrences(transform(noted("leasekeeper.io/inject: 'false'"), exclusive).text,
                    "kind: RoleBinding") == 2);
  check_refused(noted("leasekeeper.io/inject: enabled"), {}, "write \"true\" or \"false\"");
}

TEST_CASE("inject: the keeper reaches the API server as the controller does") {
  const auto mounts = [](const std::string& path) {
    return "volumeMounts: [{name: v, mountPath: " + path + "}],";
  };
  const Injected projected(deployment(mounts("/var/run/secrets/kubernetes.io/serviceaccount") +
                                          " env: [{name: HOST, value: h}, {name: NO_PROXY, value: $(HOST)}, "
                                          "{name: HTTPS_PROXY, value: proxy}, {name: PASSWORD, value: p}],",
                                      "automountServiceAccountToken: false,"),
                           lease);
  CHECK(projected.sidecar()["volumeMounts"][1]["name"].Scalar() == "v");
  CHECK(projected.variable("HTTPS_PROXY") == "proxy");
  CHECK(projected.variable("HOST") == "h");
  CHECK(projected.variable("PASSWORD").empty());
  CHECK(Injected(deployment(mounts("/var/run")), lease).sidecar()["volumeMounts"].size() == 1);

  for (const auto* way : {" command: [/web], args: [--leader-elect, --kubeconfig, /etc/far/config]",
                          " env: [{name: KUBECONFIG, value: /etc/far/config}],"}) {
    const Injected far(deployment(mounts("/etc/far") + way), lease);
    CHECK(far.has("--kubeconfig=/etc/far/config"));
    CHECK(far.sidecar()["volumeMounts"].size() == 2);
    CHECK(far.rights().empty());
  }
}

TEST_CASE("inject: StatefulSets, DaemonSets and Pods are workloads too, and Jobs are not") {
  for (const std::string kind : {"StatefulSet", "DaemonSet"}) {
    CHECK(Injected(edited(deployment(), "Deployment", kind), lease)
              .object(kind)["spec"]["template"]["spec"]["initContainers"]
              .size() == 1);
  }
  const Injected pod(
      "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, initContainers: [{name: "
      "first}], "
      "containers: [{name: c, command: [/c, --leader-elect]}]}}",
      lease);
  CHECK(pod.object("Pod")["spec"]["initContainers"][1]["args"][2].Scalar() == "--restart=never");

  const auto job = edited(deployment(), "apps/v1\nkind: Deployment", "batch/v1\nkind: Job");
  CHECK(transform(job, lease).text == job);
}

TEST_CASE("inject: twice is once, and --remove gives back every byte") {
  for (const std::string name : {"cert-manager", "flux", "ingress-nginx", "operator", "power-manager"}) {
    CAPTURE(name);
    for (const auto& flags : {Words{}, name == "operator"        ? lease
                                       : name == "ingress-nginx" ? nginx
                                                                 : exclusive}) {
      const auto once = transform(sample(name), flags).text;
      CHECK(once != sample(name));
      CHECK(transform(once, flags).text == once);
      CHECK(removed(once) == sample(name));
    }
    CHECK(removed(sample(name)) == sample(name));
  }
}

// Each file is what that commit's `inject` printed for the sample. Its name has any flag.
TEST_CASE("inject: --remove restores what each release injected") {
  const auto paths = files_under("tests/inject/released");
  REQUIRE(paths.size() >= 13);
  for (const auto& path : paths) {
    CAPTURE(path);
    const auto name = path.substr(path.rfind('/') + 1);
    REQUIRE(contains(contents(path), "leasekeeper.io/undo"));
    CHECK(removed(contents(path)) == sample(name.substr(0, name.find('.'))));
  }
}

TEST_CASE("inject: --remove keeps later edits, and can be for one workload") {
  const auto edit = [](const std::string& text) {
    return edited(edited(text, "widget:v1.2.0", "widget:v2"), "        - --metrics-bind",
                  "        - --new\n        - --metrics-bind");
  };
  const auto once = transform(sample("operator"), lease).text;
  CHECK(removed(edit(once)) == edit(sample("operator")));
  check_refused(edited(once, "- shim\n", "- other\n"), {"--remove"},
                "command is no longer as inject left it");

  CHECK(transform(transform(sample("flux"), exclusive).text,
                  {"--remove", "--workload=deployment/notification-controller"})
            .text == transform(sample("flux"), exclusive + Words{"--workload=source-controller",
                                                                 "--workload=helm-controller"})
                         .text);
}

TEST_CASE("inject: a patch or Role is not made from a workload that has the sidecar") {
  const auto partly = transform(sample("flux"), {"--workload=helm-controller"}).text;
  for (const auto* output : {"--output=patch", "--output=rbac"}) {
    check_refused(partly, {output}, "inject --remove");
    CHECK(transform(removed(partly), {output}).text == transform(sample("flux"), {output}).text);
  }
}

TEST_CASE("inject: a time between brackets is not quoted when its line is written anew") {
  const auto output = transform(deployment("", "unknown: [12:30:45],"), lease).text;
  CHECK(contains(output, "- 12:30:45\n"));
}

TEST_CASE("inject: a Role that went in first is brought up to date, not repeated") {
  const auto roles = transform(deployment(), {"--lease=old", "--output=rbac"}).text;
  CHECK_FALSE(contains(roles, "kind: Deployment"));
  CHECK(Injected(roles + deployment(), lease).rights() == Injected(deployment(), lease).rights());
}

TEST_CASE("inject: somebody else's Role of the same name is not replaced") {
  const auto roles = transform(deployment(), lease + Words{"--output=rbac"}).text;
  check_refused(edited(roles, "leasekeeper.io/injected-for", "note") + deployment(), lease,
                "would replace another of that name");
  check_refused(edited(roles, "Deployment/", "StatefulSet/") + deployment(), lease,
                "would replace that of StatefulSet/");

  const auto twin = edited(sample("power-manager"), "kind: Deployment", "kind: StatefulSet");
  check_refused(sample("power-manager") + "---\n" + twin, exclusive, "would replace that of Deployment/");
}

TEST_CASE(
    "inject: the sidecar is always told the namespace, so that a kubeconfig's context cannot choose it") {
  const auto is_told = [](const std::string& text) {
    return contains(text, "name: LEASEKEEPER_NAMESPACE") && contains(text, "$(POD_NAMESPACE)");
  };
  CHECK(is_told(transform(deployment(), lease).text));
  CHECK(is_told(transform(sample("ingress-nginx"), nginx).text));
  const auto elsewhere = transform(deployment(), lease + Words{"--namespace=other"}).text;
  CHECK(contains(elsewhere, "--namespace=other"));
  CHECK_FALSE(is_told(elsewhere));
}

}  // namespace
}  // namespace leasekeeper::support
