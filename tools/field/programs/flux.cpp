#include "field/backend.h"
#include "field/program.h"
#include "support/files.h"

namespace leasekeeper::field {
namespace {

const Kind bucket{"source.toolkit.fluxcd.io/v1", "Bucket", "buckets"};
const Kind kustomization{"kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations"};
const Kind lease{"coordination.k8s.io/v1", "Lease", "leases"};

std::string path_in(const std::string& head) {
  const auto start = head.find(' ') + 1;
  return head.substr(start, head.find(' ', start) - start);
}

// Enough of S3. Every bucket exists, and its files quote its name. The tenant may not write the Lease.
void serve_buckets(const std::string& head, const HttpServer::Send& send) {
  const auto path = path_in(head);
  const auto name = path.substr(1, path.find_first_of("/?", 1) - 1);
  auto body =
      fmt::format(R"(<ListBucketResult><Contents><Key>allowed/all.yaml</Key><ETag>{0}</ETag></Contents>
      <Contents><Key>refused/all.yaml</Key><ETag>{0}</ETag></Contents></ListBucketResult>)",
                  name);
  if (contains(path, "allowed/"))
    body = fmt::format("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: applied}}\ndata: {{from: {}}}\n",
                       name);
  if (contains(path, "refused/")) {
    body = fmt::format(
        "apiVersion: coordination.k8s.io/v1\nkind: Lease\n"
        "metadata: {{name: foreign, annotations: {{leasekeeper.io/exits-on-loss: 'true'}}}}\n"
        "spec: {{holderIdentity: {}, leaseDurationSeconds: 15}}\n",
        name);
  }
  send(
      fmt::format("HTTP/1.1 200 OK\r\nConnection: close\r\nETag: \"{}\"\r\nContent-Length: {}\r\n"
                  "Last-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n\r\n{}",
                  name, body.size(), head.starts_with("HEAD") ? "" : body));
}

struct FromBucket : Job {
  using Job::Job;

  void change(int round) override {
    stage.apply(
        bucket, "source",
        fmt::format(
            "spec: {{bucketName: round-{}, endpoint: '{}', insecure: true, region: here, interval: 1m}}",
            round, server.host()));
  }

  Backend server{serve_buckets};
};

// A bucket becomes an artifact, which is served.
struct Source : FromBucket {
  explicit Source(Stage& stage) : FromBucket(stage) { stage.variables["SERVICE"] = service.host(); }

  bool done(int) override {
    const Json source = stage.get(bucket, "source");
    const Json artifact = source["status"]["artifact"];
    if (!holds(source, source["status"]["conditions"], "Ready", "True")) return false;
    const auto response = fetch({.url = artifact["url"].text()});
    return response.ok() && std::ssize(response.body) == artifact["size"].integer();
  }

  // In place of its Service, which leads to the leader.
  Backend service{[this](const std::string& head, const HttpServer::Send& send) {
    Response response;
    for (const auto& host : stage.replicas->addresses()) {
      if (response.status == 0)
        response = fetch({.url = "http://" + host + ":9090" + path_in(head), .timeout = 1s});
    }
    send(http_reply(response.status == 0 ? 503 : response.status, response.body));
  }};
};

// The artifact is applied with a tenant's rights, and no more.
struct Apply : FromBucket {
  explicit Apply(Stage& stage) : FromBucket(stage) {
    stage.apply({"v1", "ServiceAccount", "serviceaccounts"}, "tenant", "");
    stage.apply({"rbac.authorization.k8s.io/v1", "Role", "roles"}, "tenant", R"(rules:
- {apiGroups: [""], resources: [configmaps], verbs: ["*"]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]})");
    stage.run({"kubectl", "create", "rolebinding", "tenant", "--role=tenant",
               "--serviceaccount=" + stage.site().name_space() + ":tenant"});
    stage.apply(lease, "foreign", "spec: {leaseDurationSeconds: 15}");
  }

  void change(int round) override {
    FromBucket::change(round);
    for (const char* name : {"allowed", "refused"}) {
      stage.apply(
          kustomization, name,
          fmt::format("spec: {{sourceRef: {{kind: Bucket, name: source}}, path: {}, targetNamespace: {}, "
                      "serviceAccountName: tenant, prune: false, interval: 10m, retryInterval: 15s}}",
                      name, stage.site().name_space()));
    }
  }

  bool done(int round) override {
    if (stage.get(config_map, "applied")["data"]["from"].text() != fmt::format("round-{}", round))
      return false;
    const Json refused = stage.get(kustomization, "refused")["status"];
    return contains(refused["conditions"].dump(), "forbidden") &&
           refused["lastAttemptedRevision"].text() ==
               stage.get(bucket, "source")["status"]["artifact"]["revision"].text();
  }

  std::string breach() override {
    return stage.get(lease, "foreign")["spec"]["holderIdentity"] ? "the tenant wrote a Lease that it may not"
                                                                 : "";
  }
};

const Words common_flags{"--watch-all-namespaces", "--log-level=info", "--log-encoding=json",
                         "--enable-leader-election"};

const Listed source_controller({
    .name = "flux-source",
    .command = Words{installed("bin/source-controller"), "--storage-path=/data",
                     "--storage-adv-addr=$(SERVICE)"} +
               common_flags,
    .environment = {{"RUNTIME_NAMESPACE", "$(POD_NAMESPACE)"}},
    .elects = true,
    .grace_period = 10,
    .liveness = {{9440, "/healthz"}},
    .readiness = {{9440, "/readyz"}},
    .metrics_port = 8080,
    .serves = {9090, "/"},
    .only_leader_serves = true,
    .rules = R"(
- {apiGroups: [source.toolkit.fluxcd.io], resources: ["*"], verbs: ["*"]}
- {apiGroups: ["", coordination.k8s.io, events.k8s.io], resources: [configmaps, events, leases], verbs: ["*"]}
- {apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [get, list, watch]})",
    .crds = "flux-source",
    .crd = "buckets.source.toolkit.fluxcd.io",
    .on_kubelet = true,
    .job = make<Source>,
});

const Listed kustomize_controller({
    .name = "flux-kustomize",
    .command = Words{installed("bin/kustomize-controller")} + common_flags,
    .environment = {{"RUNTIME_NAMESPACE", "$(POD_NAMESPACE)"}},
    .elects = true,
    .grace_period = 60,
    .liveness = {{9440, "/healthz"}},
    .readiness = {{9440, "/readyz"}},
    .metrics_port = 8080,
    .cluster_roles = {"cluster-admin"},
    .crds = "flux-kustomize",
    .crd = "kustomizations.kustomize.toolkit.fluxcd.io",
    .on_kubelet = true,
    .needs = "flux-source",
    .job = make<Apply>,
});

}  // namespace
}  // namespace leasekeeper::field
