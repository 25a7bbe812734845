#include "inject/changes.h"

#include <algorithm>
#include <map>

namespace leasekeeper::inject {
namespace {

// The only item that injection takes out of a list is a mount whose path another takes, which a patch merges.
// So null is the only directive.
Node patch_value(const Node& before, const Node& after) {
  if (before.kind != after.kind || !has_named_parts(after)) return after;
  Node patch{.kind = after.kind};
  // Kustomize puts the items that a patch names first, and the sidecar has to start after the others.
  if (after.key == "initContainers") {
    for (const auto& item : before.children) patch.append(Node::mapping({{"name", item["name"]}}));
  }
  for (const auto& change : changes(before, after)) {
    Node part{.scalar = "null"};
    if (change.after != nullptr)
      part = change.before != nullptr ? patch_value(*change.before, *change.after) : *change.after;
    if (after.kind == Node::Kind::mapping) {
      patch.set(change.name, std::move(part));
    } else if (change.after != nullptr) {
      part.set("name", Node::string(change.name));
      patch.append(std::move(part));
    }
  }
  return patch;
}

}  // namespace

bool has_named_parts(const Node& node) {
  return node.kind == Node::Kind::mapping ||
         (node.kind == Node::Kind::sequence &&
          std::all_of(node.children.begin(), node.children.end(),
                      [](const Node& item) { return item.kind == Node::Kind::mapping; }));
}

const std::string& part_name(const Node& parent, const Node& part) {
  return parent.kind == Node::Kind::mapping ? part.key : part["name"].text();
}

std::vector<Change> changes(const Node& before, const Node& after) {
  // A volume may be mounted twice, so parts of one name pair off in order.
  std::multimap<std::string_view, std::size_t> unpaired;
  for (std::size_t index = 0; index < before.children.size(); ++index) {
    unpaired.emplace(part_name(before, before.children[index]), index);
  }

  std::vector<Change> found;
  for (const auto& part : after.children) {
    const auto& name = part_name(after, part);
    const auto pair = unpaired.lower_bound(name);
    if (pair == unpaired.end() || pair->first != name) {
      found.push_back({.name = name, .after = &part});
      continue;
    }
    const auto& old = before.children[pair->second];
    if (!same(old, part)) found.push_back({name, &old, &part, pair->second});
    unpaired.erase(pair);
  }

  std::map<std::size_t, std::string_view> removed;
  for (const auto& [name, index] : unpaired) removed[index] = name;
  for (const auto& [index, name] : removed)
    found.push_back({std::string(name), &before.children[index], nullptr, index});
  return found;
}

Node make_patch(const Node& before, const Node& after) {
  Node patch = Node::mapping({{"apiVersion", after["apiVersion"]}, {"kind", after["kind"]}});
  for (const auto* key : {"name", "namespace"}) {
    if (const auto& value = after["metadata"][key]) patch.at("metadata").set(key, value);
  }
  const Node changed = patch_value(before, after);
  for (const auto& section : changed.entries()) {
    for (const auto& entry : section.entries()) patch.at(section.key).set(entry.key, entry);
  }
  return patch;
}

}  // namespace leasekeeper::inject
