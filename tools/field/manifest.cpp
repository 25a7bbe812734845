#include "field/manifest.h"

#include <fmt/core.h>

#include <stdexcept>

namespace leasekeeper::field {
namespace {

constexpr auto deployment = R"({{"apiVersion":"apps/v1","kind":"Deployment","metadata":{{"name":"{name}"}},
"spec":{{"replicas":{replicas},"selector":{{"matchLabels":{{"app":"{name}"}}}},"template":{{
  "metadata":{{"labels":{{"app":"{name}"{label}}}}},
  "spec":{{
    "serviceAccountName":"{account}","terminationGracePeriodSeconds":{grace},
    "securityContext":{{"runAsNonRoot":true,"runAsUser":65534,"fsGroup":1337,
                        "seccompProfile":{{"type":"RuntimeDefault"}}}},
    "volumes":[{{"name":"tmp","emptyDir":{{}}}},{{"name":"data","emptyDir":{{}}}},
               {{"name":"programs","hostPath":{{"path":{programs}}}}}],
    "containers":[{{
      "name":"main","image":"localhost/distroless:test","command":[{command}],{optional}
      "env":[{{"name":"POD_NAMESPACE","valueFrom":{{"fieldRef":{{"fieldPath":"metadata.namespace"}}}}}},
             {{"name":"HOME","value":"/tmp"}}{variables}],
      "securityContext":{{"allowPrivilegeEscalation":false,"readOnlyRootFilesystem":true,
                          "capabilities":{{"drop":["ALL"]}}}},
      "volumeMounts":[{{"name":"tmp","mountPath":"/tmp"}},{{"name":"data","mountPath":"/data"}},
                      {{"name":"programs","mountPath":{programs},"readOnly":true}}]}}]}}}}}}}})";

std::string probe_field(const std::string& name, const Probe& probe) {
  if (probe.page.port == 0) return "";
  return fmt::format(R"("{}":{{"httpGet":{{"port":{},"path":"{}","scheme":"{}"}},"periodSeconds":{},
                        "timeoutSeconds":{},"failureThreshold":{},"initialDelaySeconds":{}}},)",
                     name, probe.page.port, probe.page.path, probe.page.https ? "HTTPS" : "HTTP",
                     probe.period, probe.timeout, probe.failures, probe.delay);
}

}  // namespace

std::string deployment_of(const Stage& stage, bool labelled) {
  const Program& program = stage.program();
  std::string command;
  for (const auto& word : program.command) command += (command.empty() ? "" : ",") + json_quote(word);
  std::string variables;
  for (const auto* list : {&program.environment, &stage.variables}) {
    for (const auto& [name, value] : *list)
      variables += fmt::format(R"(,{{"name":"{}","value":{}}})", name, json_quote(value));
  }
  auto optional =
      probe_field("livenessProbe", program.liveness) + probe_field("readinessProbe", program.readiness);
  if (program.metrics_port != 0)
    optional += fmt::format(R"("ports":[{{"name":"metrics","containerPort":{}}}],)", program.metrics_port);
  return fmt::format(deployment, fmt::arg("name", program.name), fmt::arg("replicas", program.elects ? 2 : 1),
                     fmt::arg("label", labelled ? R"(,"leasekeeper.io/inject":"true")" : ""),
                     fmt::arg("account", Site::account), fmt::arg("grace", program.grace_period),
                     fmt::arg("programs", json_quote(installed("bin"))), fmt::arg("command", command),
                     fmt::arg("optional", optional), fmt::arg("variables", variables));
}

Json pod_spec_of(const Stage& stage, const std::string& binary) {
  auto text = deployment_of(stage);
  if (!binary.empty()) {
    const auto result = run({binary, "inject", "--image=localhost/leasekeeper:dev"}, {}, text);
    if (result.status != 0 || result.errors.find("in the hook form") == std::string::npos)
      throw std::runtime_error(stage.program().name + " did not get the hook form: " + result.errors);
    text = result.output;
  }
  return Json::parse(text)["spec"]["template"]["spec"];
}

}  // namespace leasekeeper::field
