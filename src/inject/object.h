#pragma once

#include <string>
#include <string_view>

#include "yaml/node.h"

// The parts of Kubernetes objects that injection looks at.
namespace leasekeeper::inject {

using yaml::Node;

inline constexpr std::string_view annotation_prefix = "leasekeeper.io/";
inline constexpr auto undo_annotation = "leasekeeper.io/undo";
inline constexpr auto injected_for_annotation =
    "leasekeeper.io/injected-for";  // on a Service, Role or binding
inline constexpr auto skipped_annotation =
    "leasekeeper.io/skipped";  // why the chart's policy left a pod alone
inline constexpr auto inject_label = "leasekeeper.io/inject";
inline constexpr auto sidecar_label = "leasekeeper.io/sidecar";

inline constexpr auto sidecar_name = "leasekeeper";  // also of its volume and port

bool is_workload(const Node& object);
bool is_service(const Node& object);
bool is_rbac(const Node& object);
bool is_network_policy(const Node& object);

const std::string& name_of(const Node& object);
const std::string& namespace_of(const Node& object);
std::string id_of(const Node& object);  // Kind/name

// An object that names no namespace goes wherever it is applied, so it may be in any.
bool may_share_namespace(std::string_view one, std::string_view other);

const Node& annotation(const Node& object, std::string_view name);
void annotate(Node& object, const std::string& name, const std::string& value);

// The beginning of an object that is added for a workload.
Node addition(const std::string& api_version, const std::string& kind, const std::string& name,
              const std::string& place, const Node& workload);

// A Pod itself, or another workload's template.
const Node& pod_of(const Node& workload);
Node& editable_pod_of(Node& workload);
Node& pod_spec_of(Node& workload);

bool has_labels(const Node& workload, const Node& wanted, std::string_view except = {});  // in its pods

Node variable(const std::string& name, Node value);  // an item of a container's env

// The item of a list of containers, volumes, ports or variables that has this name, or null.
const Node* find_named(const Node& list, std::string_view name);

}  // namespace leasekeeper::inject
