#include "inject/rbac.h"

#include <fmt/core.h>

#include <map>

#include "inject/error.h"

namespace leasekeeper::inject {
namespace {

Node rule(const std::string& resource, const std::vector<std::string>& verbs, const std::string& name = "") {
  Node made =
      Node::mapping({{"apiGroups", Node::strings({resource == "leases" ? "coordination.k8s.io" : ""})},
                     {"resources", Node::strings({resource})}});
  if (!name.empty()) made.set("resourceNames", Node::strings({name}));
  made.set("verbs", Node::strings(verbs));
  for (auto& list : made.children) list.flow = true;
  return made;
}

// Rules by namespace. `home` is the pod's.
std::map<std::string, Node> rights(const Settings& settings, const std::string& home) {
  std::map<std::string, Node> rules;
  const auto lease = settings.text("lease");
  const auto lease_namespace = settings.text("namespace", home);
  rules[lease_namespace].append(rule("leases", {"get", "update", "watch"}, lease));
  rules[lease_namespace].append(rule("leases", {"create"}));  // a create carries no name to check
  if (settings.text("mode") == "always-on")
    rules[lease_namespace].append(rule("leases", {"get", "update"}, lease + "-restart"));
  if (const auto watched = settings.text("watch-lease"); !watched.empty()) {
    const auto slash = watched.find('/');
    rules[slash == std::string::npos ? lease_namespace : watched.substr(0, slash)].append(
        rule("leases", {"get"}, watched.substr(slash + 1)));
  }
  rules[home].append(rule("events", {"create"}));
  if (settings.is_on("label-pod")) rules[home].append(rule("pods", {"patch"}));
  if (settings.is_on("evict-when-stuck")) rules[home].append(rule("pods/eviction", {"create"}));
  return rules;
}

Node rbac_object(const std::string& kind, const std::string& name, const std::string& place,
                 const Node& workload) {
  Node object = Node::mapping(
      {{"apiVersion", Node::string("rbac.authorization.k8s.io/v1")}, {"kind", Node::string(kind)}});
  object.at("metadata").set("name", Node::string(name));
  if (!place.empty()) object.at("metadata").set("namespace", Node::string(place));
  annotate(object, injected_for_annotation, id_of(workload));
  return object;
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
  for (const auto& [place, rules] : rights(target.settings, home)) {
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
