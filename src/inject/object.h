#pragma once

#include <string>
#include <string_view>

#include "inject/yaml/node.h"

// The parts of Kubernetes objects that injection looks at.
namespace leasekeeper::inject {

inline constexpr std::string_view annotation_prefix = "leasekeeper.io/";
inline constexpr auto undo_annotation = "leasekeeper.io/undo";
inline constexpr auto injected_for_annotation =
    "leasekeeper.io/injected-for";  // on a Service, Role or binding

inline constexpr auto sidecar_name = "leasekeeper";  // also of its volume and port

bool is_workload(const Node& object);
bool is_service(const Node& object);
bool is_autoscaler(const Node& object);
bool is_rbac(const Node& object);

const std::string& name_of(const Node& object);
const std::string& namespace_of(const Node& object);
std::string id_of(const Node& object);  // Kind/name

// An object that names no namespace goes wherever it is applied, so it may be in any.
bool may_share_namespace(std::string_view one, std::string_view other);

const Node& annotation(const Node& object, std::string_view name);
void annotate(Node& object, const std::string& name, const std::string& value);

// A Pod itself, or another workload's template.
const Node& pod_of(const Node& workload);
Node& pod_spec_of(Node& workload);

// The item of a list of containers, volumes, ports or variables that has this name, or null.
const Node* find_named(const Node& list, std::string_view name);

}  // namespace leasekeeper::inject
