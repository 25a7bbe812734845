#include "inject/object.h"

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

bool is_autoscaler(const Node& object) { return is(object, "autoscaling/", "HorizontalPodAutoscaler"); }

bool is_rbac(const Node& object) { return is(object, "rbac.", "Role") || is(object, "rbac.", "RoleBinding"); }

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

const Node& pod_of(const Node& workload) {
  return is_pod(workload) ? workload : workload["spec"]["template"];
}

Node& pod_spec_of(Node& workload) {
  return (is_pod(workload) ? workload : workload.at("spec").at("template")).at("spec");
}

const Node* find_named(const Node& list, std::string_view name) {
  for (const auto& item : list.items()) {
    if (item["name"].text() == name) return &item;
  }
  return nullptr;
}

}  // namespace leasekeeper::inject
