#include <algorithm>

#include "field/backend.h"
#include "field/program.h"
#include "support/files.h"

namespace leasekeeper::field {
namespace {

// A changed endpoint is discovered.
struct Discover : Job {
  explicit Discover(Stage& stage) : Job(stage) {
    stage.configure("prometheus.yaml", fmt::format(R"(scrape_configs:
- job_name: web
  kubernetes_sd_configs: [{{role: endpoints, namespaces: {{names: [{}]}}}}]
)",
                                                   stage.site().name_space()));
  }

  void change(int round) override {
    endpoint.move(stage, round);
    stage.apply({"v1", "Endpoints", "endpoints"}, "web",
                fmt::format("subsets: [{{addresses: [{{ip: {}}}], ports: [{{name: http, port: {}}}]}}]",
                            node_address, endpoint.backend(round).port()));
  }

  bool done(int round) override {
    return std::ranges::any_of(stage.replicas->addresses(), [&](const std::string& host) {
      return contains(fetch({.url = "http://" + host + ":9090/api/v1/targets", .timeout = 1s}).body,
                      endpoint.backend(round).host());
    });
  }

  MovingEndpoint endpoint;
};

const Listed prometheus({
    .name = "prometheus",
    .command = {installed("conda/bin/prometheus"), "--config.file=/config/prometheus.yaml",
                "--storage.tsdb.path=/data"},
    .liveness = {.page = {9090, "/-/healthy"}, .period = 15, .timeout = 10, .delay = 30},
    .readiness = {.page = {9090, "/-/ready"}, .period = 5, .timeout = 4},
    .serves = {9090, "/-/ready"},
    .rules = R"(
- {apiGroups: [""], resources: [pods, services, endpoints], verbs: [get, list, watch]})",
    .job = make<Discover>,
});

}  // namespace
}  // namespace leasekeeper::field
