#include <algorithm>

#include "field/backend.h"
#include "field/program.h"

namespace leasekeeper::field {
namespace {

// A changed endpoint is routed to.
struct Forward : Job {
  using Job::Job;

  void change(int round) override {
    endpoint.move(stage, round);
    stage.apply({"networking.k8s.io/v1", "Ingress", "ingresses"}, "web",
                "spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, "
                "backend: {service: {name: web, port: {name: http}}}}]}}]}");
  }

  bool done(int round) override {
    return std::ranges::any_of(stage.replicas->addresses(), [&](const std::string& host) {
      return fetch({.url = "http://" + host + ":8000/", .timeout = 1s}).body == endpoint.page(round);
    });
  }

  MovingEndpoint endpoint;
};

const Listed traefik({
    .name = "traefik",
    .command = {installed("conda/bin/traefik"), "--entryPoints.web.address=:8000",
                "--entryPoints.traefik.address=:8080", "--ping", "--providers.kubernetesingress",
                "--global.checkNewVersion=false", "--log.level=INFO"},
    .grace_period = 60,
    .liveness = {.page = {8080, "/ping"}, .timeout = 2},
    .readiness = {.page = {8080, "/ping"}, .timeout = 2, .failures = 1},
    .serves = {8000, "/"},
    .rules = R"(
- apiGroups: ["", discovery.k8s.io, networking.k8s.io]
  resources: [configmaps, namespaces, nodes, secrets, services, endpointslices, ingresses, ingressclasses]
  verbs: [get, list, watch])",
    .job = make<Forward>,
});

}  // namespace
}  // namespace leasekeeper::field
