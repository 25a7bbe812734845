#include "inject/object.h"

#include <algorithm>

namespace leasekeeper::inject {
namespace {

// Other groups have kinds of the same name, such as Knative's Service.
bool is(const Node& object, std::string_view api_prefix, std::string_view kind) {
  return object["kind"].text() == kind && object["apiVersion"].text().starts_with(api_prefix);
}

bool is_pod(const Node& object) { return is(object, "v1", "Pod"); }

}  // namespace

bool is_workload(const Node& object) {
  return is_pod(object) || is(object, "apps/", "Deployment") || is(object, "apps/", "StatefulSet") ||
         is(object, "apps/", "DaemonSet");
}

bool is_service(const Node& object) { return is(object, "v1", "Service"); }

bool is_rbac(const Node& object) { return is(object, "rbac.", "Role") || is(object, "rbac.", "RoleBinding"); }

bool is_network_policy(const Node& object) { return is(object, "networking.k8s.io/", "NetworkPolicy"); }

const std::string& name_of(const Node& object) { return object["metadata"]["name"].text(); }

const std::string& namespace_of(const Node& object) { return object["metadata"]["namespace"].text(); }

std::string id_of(const Node& object) { return object["kind"].text() + "/" + name_of(object); }

bool may_share_namespace(std::string_view one, std::string_view other) {
  return one.empty() || other.empty() || one == other;
}

const Node& annotation(const Node& object, std::string_view name) {
  return object["metadata"]["annotations"][name];
}

void annotate(Node& object, const std::string& name, const std::string& value) {
  object.at("metadata").at("annotations").set(name, Node::string(value));
}

Node addition(const std::string& api_version, const std::string& kind, const std::string& name,
              const std::string& place, const Node& workload) {
  Node object = Node::mapping({{"apiVersion", Node::string(api_version)}, {"kind", Node::string(kind)}});
  object.at("metadata").set("name", Node::string(name));
  if (!place.empty()) object.at("metadata").set("namespace", Node::string(place));
  annotate(object, injected_for_annotation, id_of(workload));
  return object;
}

const Node& pod_of(const Node& workload) {
  return is_pod(workload) ? workload : workload["spec"]["template"];
}

Node& editable_pod_of(Node& workload) {
  return is_pod(workload) ? workload : workload.at("spec").at("template");
}

Node& pod_spec_of(Node& workload) { return editable_pod_of(workload).at("spec"); }

bool has_labels(const Node& workload, const Node& wanted, std::string_view except) {
  const Node& labels = pod_of(workload)["metadata"]["labels"];
  return std::all_of(wanted.entries().begin(), wanted.entries().end(), [&](const Node& one) {
    const Node* label = labels.find(one.key);
    return one.key == except || (label != nullptr && label->text() == one.text());
  });
}

Node variable(const std::string& name, Node value) {
  return Node::mapping({{"name", Node::string(name)}, {"value", std::move(value)}});
}

const Node* find_named(const Node& list, std::string_view name) {
  for (const auto& item : list.items()) {
    if (item["name"].text() == name) return &item;
  }
  return nullptr;
}

}  // namespace leasekeeper::inject
