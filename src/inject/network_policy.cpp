#include "inject/network_policy.h"

#include <fmt/core.h>

#include <algorithm>

#include "yaml/reader.h"

namespace leasekeeper::inject {
namespace {

// Only where that is certain: a policy of ours would otherwise close every other port.
bool isolates(const Node& policy, const Node& workload) {
  if (!is_network_policy(policy) || annotation(policy, injected_for_annotation)) return false;
  const Node& selector = policy["spec"]["podSelector"];
  const auto types = policy["spec"]["policyTypes"].texts();
  return namespace_of(policy) == namespace_of(workload) && selector["matchExpressions"].items().empty() &&
         has_labels(workload, selector["matchLabels"]) &&
         (types.empty() || std::count(types.begin(), types.end(), "Ingress") > 0);
}

}  // namespace

std::vector<Node> make_network_policy(Target& target, long port) {
  const auto& objects = target.manifests.objects();
  const auto closing = std::find_if(objects.begin(), objects.end(),
                                    [&](const Node* object) { return isolates(*object, target.workload); });
  if (closing == objects.end()) return {};

  Node policy =
      addition("networking.k8s.io/v1", "NetworkPolicy", name_of(target.workload) + "-" + target.name,
               namespace_of(target.workload), target.workload);
  Node& spec = policy.at("spec");
  for (const Node* labels : {&target.workload["spec"]["selector"]["matchLabels"],
                             &(**closing)["spec"]["podSelector"]["matchLabels"]}) {
    for (const auto& label : labels->entries())
      spec.at("podSelector").at("matchLabels").set(label.key, Node::string(label.text()));
  }
  spec.at("podSelector").at("matchLabels").set(sidecar_label, Node::string("true"));
  spec.set("ingress", yaml::read_yaml(fmt::format(
                          "- {{from: [{{namespaceSelector: {{}}}}], ports: [{{port: {}}}]}}", port)));
  target.notice(fmt::format("{} would keep Prometheus from port {}, so {} opens it to the cluster's pods",
                            id_of(**closing), port, id_of(policy)));
  return {policy};
}

}  // namespace leasekeeper::inject
