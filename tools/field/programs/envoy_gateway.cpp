#include <fmt/core.h>

#include "field/program.h"

namespace leasekeeper::field {
namespace {

constexpr auto gateway_api = "gateway.networking.k8s.io/v1";
const Kind route{gateway_api, "GRPCRoute", "grpcroutes"};

constexpr auto settings = R"(apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyGateway
gateway: {{controllerName: gateway.envoyproxy.io/gatewayclass-controller}}
provider: {{type: Kubernetes}}
logging: {{level: {{default: info, xds: {}}}}}
)";

// A route gets its status.
struct Route : Job {
  explicit Route(Stage& stage) : Job(stage) {
    stage.configure("envoy-gateway.yaml", fmt::format(settings, "info"));
    stage.run({installed("bin/envoy-gateway"), "certgen", "--disable-topology-injector"},
              {{"ENVOY_GATEWAY_NAMESPACE", stage.site().name_space()}});
    for (const std::string file : {"ca.crt", "tls.crt", "tls.key"}) {
      stage.configure(file, stage.run({"kubectl", "get", "secret/envoy-gateway",
                                       "--template={{index .data \"" + file + "\" | base64decode}}"}));
    }
  }

  void change(int round) override {
    stage.apply({gateway_api, "GatewayClass", "gatewayclasses", true}, "envoy",
                "spec: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}");
    stage.apply({gateway_api, "Gateway", "gateways"}, "gateway",
                "spec: {gatewayClassName: envoy, listeners: [{name: http, protocol: HTTP, port: 80}]}");
    stage.apply(
        route, "route",
        fmt::format(
            "spec: {{parentRefs: [{{name: gateway}}], hostnames: [round-{}.example.com], rules: [{{}}]}}",
            round));
  }

  bool done(int) override {
    const Json object = stage.get(route, "route");
    const auto parents = object["status"]["parents"].items();
    return !parents.empty() && holds(object, parents[0]["conditions"], "Accepted", "True");
  }

  void reload() override {
    stage.configure("envoy-gateway.yaml", fmt::format(settings, "warn"));
    eventually("Envoy Gateway reloads",
               [this] { return stage.replicas->logged("received fsnotify events"); });
  }
};

const Listed envoy_gateway({
    .name = "envoy-gateway",
    .command = {installed("bin/envoy-gateway"), "server", "--config-path=/config/envoy-gateway.yaml"},
    .environment = {{"ENVOY_GATEWAY_NAMESPACE", "$(POD_NAMESPACE)"}},
    .elects = true,
    .grace_period = 10,
    .liveness = {.page = {8081, "/healthz"}, .period = 20},
    .readiness = {{8081, "/readyz"}},
    .metrics_port = 19001,
    .serves = {8081, "/readyz"},
    .cluster_roles = {"cluster-admin"},
    .rules =
        R"( [{apiGroups: [gateway.networking.k8s.io], resources: [gateways, grpcroutes, httproutes], verbs: [list, watch]}])",
    .crds = "gateway-api",
    .crd = "grpcroutes.gateway.networking.k8s.io",
    .crd_is_optional = true,
    .reloads = true,
    .job = make<Route>,
});

}  // namespace
}  // namespace leasekeeper::field
