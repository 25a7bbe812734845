#include "inject/rbac.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "inject/error.h"
#include "kube/permissions.h"

namespace leasekeeper::inject {
namespace {

Node rule_without_verbs(const kube::Permission& permission) {
  Node rule = Node::mapping({{"apiGroups", Node::strings({permission.group()})},
                             {"resources", Node::strings({permission.resource})}});
  if (!permission.name.empty()) rule.set("resourceNames", Node::strings({permission.name}));
  return rule;
}

// By namespace. `home` is the pod's.
std::map<std::string, Node> rules_for(const Settings& settings, const std::string& home) {
  const auto watched = settings.text("watch-lease");
  const auto slash = watched.find('/');
  const auto permissions = kube::needed_permissions(
      {.lease = settings.text("lease"),
       .lease_namespace = settings.text("namespace", home),
       .pod_namespace = home,
       .restart_lock = settings.text("mode") == "always-on",
       .watched_lease = watched.substr(slash + 1),
       .watched_namespace = slash == std::string::npos ? "" : watched.substr(0, slash),
       .label_pod = settings.is_on("label-pod"),
       .evict_pod = settings.is_on("evict-when-stuck")});
  std::map<std::string, Node> rules;
  std::map<std::string, Node> last_subject;
  for (const auto& permission : permissions) {
    Node& list = rules[permission.namespace_name];
    const Node subject = rule_without_verbs(permission);
    if (!same(std::exchange(last_subject[permission.namespace_name], subject), subject)) list.append(subject);
    Node& rule = list.children.back();
    rule.at("verbs").append(Node::string(permission.verb));
    for (auto& field : rule.children) field.flow = true;
  }
  return rules;
}

Node rbac_object(const std::string& kind, const std::string& name, const std::string& place,
                 const Node& workload) {
  return addition("rbac.authorization.k8s.io/v1", kind, name, place, workload);
}

Node subject(const Target& target, const std::string& home) {
  std::string account = "default";
  for (const auto* field : {"serviceAccount", "serviceAccountName"}) {
    if (const auto& named = target.pod_spec()[field].text(); !named.empty()) account = named;
  }
  Node made = Node::mapping({{"kind", Node::string("ServiceAccount")}, {"name", Node::string(account)}});
  if (!home.empty()) made.set("namespace", Node::string(home));  // else the binding's own
  return made;
}

}  // namespace

std::vector<Node> make_rbac(Target& target) {
  // In proxy mode the controller's own permissions do.
  const auto& settings = target.settings;
  const bool needs_more =
      settings.is_on("label-pod") || settings.is_on("evict-when-stuck") || settings.has("watch-lease");
  if (target.is_proxied() && (!needs_more || target.name != sidecar_name)) return {};
  if (const auto kubeconfig = target.settings.text("kubeconfig"); !kubeconfig.empty()) {
    target.notice(fmt::format("no Role is made, because the keeper acts as the user in {}", kubeconfig));
    return {};
  }
  if (target.settings.text("metrics-url").starts_with("https:")) {
    target.notice(
        "if its metrics need a token, bind a ClusterRole that may get /metrics to its service account");
  }
  const auto home = target.pod_namespace();
  std::vector<Node> objects;
  for (const auto& [place, rules] : rules_for(target.settings, home)) {
    if (home.empty() && !place.empty()) {
      throw Refusal(
          fmt::format("a RoleBinding in {} must name the pod's namespace, and the manifest does not: give "
                      "--workload-namespace",
                      place));
    }
    // A namespace has no dot, so workloads of different namespaces never collide.
    const auto name = name_of(target.workload) + "-leasekeeper" + (place == home ? "" : "." + home);
    objects.push_back(rbac_object("Role", name, place, target.workload));
    objects.back().set("rules", rules);
    objects.push_back(rbac_object("RoleBinding", name, place, target.workload));
    objects.back().set("roleRef", Node::mapping({{"apiGroup", Node::string("rbac.authorization.k8s.io")},
                                                 {"kind", Node::string("Role")},
                                                 {"name", Node::string(name)}}));
    objects.back().set("subjects", Node::sequence({subject(target, home)}));
  }
  return objects;
}

}  // namespace leasekeeper::inject
