// A template cannot call the program, so the chart has its own copy of some rules. These hold the two
// together.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "chart/chart.h"
#include "core/settings.h"
#include "inject/injection.h"

namespace leasekeeper::support {
namespace {

// What inject makes of a Deployment like the chart's, whose container also has these fields.
std::string injected(const std::string& fields, const Words& flags) {
  constexpr auto deployment = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, namespace: team}}
spec:
  replicas: 2
  template: {{spec: {{containers: [{{name: web, image: web, command: [/web], args: [--leader-elect=false], {}}}]}}}}
)";
  return transform(fmt::format(deployment, fields), flags + Words{"--lease=web"}).text;
}

std::map<std::string, std::string> probe_timings(const YAML::Node& sidecar) {
  std::map<std::string, std::string> found;
  for (const auto& variable : sidecar["env"]) {
    const auto name = variable["name"].Scalar();
    if (contains(name, "_HEALTH_") || contains(name, "_READY_")) found[name] = variable["value"].Scalar();
  }
  return found;
}

TEST_CASE("the chart and inject grant the same permissions") {
  const std::vector<std::pair<std::string, Words>> features{
      {"{}", {}},
      {"lease: {namespace: other}", {"--namespace=other"}},
      {"keeper: {labelPod: true, evictWhenStuck: true}", {"--label-pod", "--evict-when-stuck"}},
      {"{mode: always-on, keeper: {watchLease: own}}", {"--mode=always-on", "--watch-lease=own"}},
      {"{mode: always-on, keeper: {watchLease: far/own}}", {"--mode=always-on", "--watch-lease=far/own"}}};
  for (const auto& feature : features) {
    CAPTURE(feature.first);
    CHECK(Rendered({wrapped, feature.first}).permissions() ==
          permissions_in(YAML::LoadAll(injected("", feature.second))));
  }
}

TEST_CASE("the chart and inject turn probes into the same flags") {
  for (const std::string probes : {
           "livenessProbe: {httpGet: {port: 8081}}",
           "livenessProbe: {httpGet: {port: 8081, path: a/b, scheme: HTTPS, host: '::1'}, periodSeconds: 11}",
           "livenessProbe: {httpGet: {port: 8081}, initialDelaySeconds: 30}",
           "livenessProbe: {httpGet: {port: 8081}, initialDelaySeconds: 31, failureThreshold: 3}",
           "livenessProbe: {httpGet: {port: 8081}, periodSeconds: 7, failureThreshold: 5}",
           "ports: [{name: a, containerPort: 9}], readinessProbe: {httpGet: {port: a, path: /readyz}}",
           "startupProbe: {httpGet: {port: 1}, failureThreshold: 30}, livenessProbe: {httpGet: {port: 2}}",
           "startupProbe: {httpGet: {port: 1}, failureThreshold: 30}",
       }) {
    CAPTURE(probes);
    const Rendered chart({wrapped, "controller: {" + probes + "}"});
    const auto sidecar = YAML::Load(injected(probes, {}))["spec"]["template"]["spec"]["initContainers"][0];
    const auto words = sidecar["args"].as<Words>();
    CHECK(probe_timings(chart.sidecar()) == probe_timings(sidecar));
    for (const auto* name : {"health-url", "ready-url", "startup-url", "probe-interval", "start-timeout"}) {
      CHECK_MESSAGE(chart.flag(name) == flag_in(words, name), name);
    }
  }
}

TEST_CASE("the chart checks timings against the program's defaults and limits") {
  const leasekeeper::Timings usual;
  const auto renders = [](const std::string& name, Duration value) {
    return helm_template({wrapped, fmt::format("keeper: {{{}: {}ms}}", name, value / 1ms)}).status == 0;
  };
  const std::vector<std::tuple<std::string, Duration, Duration>> last_valid{
      {"leaseDuration", usual.renew_deadline + least_margin, -1ms},
      {"renewDeadline", usual.lease_duration - least_margin, 1ms},
      {"renewDeadline", usual.retry_period * 6 / 5 + 1ms, -1ms},
      {"maxLeaseDuration", usual.lease_duration, -1ms}};
  for (const auto& [name, value, step] : last_valid) {
    CHECK(renders(name, value));
    CHECK_FALSE(renders(name, value + step));
  }
  CHECK(Rendered({wrapped}).flag("listen") == fmt::format(":{}", default_http_port));
}

}  // namespace
}  // namespace leasekeeper::support
