#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "yaml/node.h"

namespace leasekeeper::inject {

using yaml::Node;

// A mapping, or a list of mappings, which go by their names as containers and volumes do.
bool has_named_parts(const Node& node);
const std::string& part_name(const Node& parent, const Node& part);

struct Change {
  std::string name;
  const Node* before = nullptr;  // null for a part that was added
  const Node* after = nullptr;   // null for one that was removed
  std::size_t old_index = 0;
};

// The parts that differ between two versions of a node with named parts. Removals come last, in order.
std::vector<Change> changes(const Node& before, const Node& after);

// The strategic merge patch that turns one version of an object into the other, for Kustomize.
Node make_patch(const Node& before, const Node& after);

}  // namespace leasekeeper::inject
