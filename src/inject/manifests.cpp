#include "inject/manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "inject/error.h"
#include "inject/object.h"
#include "yaml/json.h"
#include "yaml/reader.h"
#include "yaml/rewrite.h"
#include "yaml/writer.h"

namespace leasekeeper::inject {
namespace {

// Each injected workload is compared with all of them.
constexpr std::size_t most_objects = 10'000;

// Enough to tell a document's kind and the webhooks that it names.
constexpr std::array<std::string_view, 12> outline_keys{
    "apiVersion", "kind",       "metadata", "name",     "namespace",    "items",
    "spec",       "conversion", "webhook",  "webhooks", "clientConfig", "service"};

// JSON has no separator that every reader takes, so an object that gains company becomes a List with this
// mark.
constexpr auto list_annotation = "leasekeeper.io/list";

bool is_list(const Node& node) {
  return node["kind"].text().ends_with("List") && node["items"].kind == Node::Kind::sequence;
}

template <typename N>
void for_each_object(N& node, const auto& visit) {
  if (node.kind != Node::Kind::mapping) {
    throw Error(node.source.line,
                "this is no Kubernetes object: give mappings with a kind, or a List of them");
  }
  if (!is_list(node)) return visit(node);
  for (auto& item : node.find("items")->children) for_each_object(item, visit);
}

void collect_webhooks(const Node& object, std::vector<Webhook>& webhooks) {
  const auto collect = [&](const Node& config) {
    if (const auto& service = config["service"]) {
      webhooks.push_back({service["name"].text(), service["namespace"].text(), id_of(object)});
    }
  };
  const auto& kind = object["kind"].text();
  if (kind == "ValidatingWebhookConfiguration" || kind == "MutatingWebhookConfiguration") {
    for (const auto& webhook : object["webhooks"].items()) collect(webhook["clientConfig"]);
  } else if (kind == "CustomResourceDefinition") {
    collect(object["spec"]["conversion"]["webhook"]["clientConfig"]);
  } else if (kind == "APIService") {
    collect(object["spec"]);
  }
}

Node make_list(const Node& first, const std::vector<Node>& rest) {
  Node items = Node::sequence(rest);
  items.children.insert(items.children.begin(), first);
  Node list =
      Node::mapping({{"apiVersion", Node::string("v1")}, {"kind", Node::string("List")}, {"items", items}});
  annotate(list, list_annotation, "true");
  return list;
}

}  // namespace

void Manifests::read() {
  yaml::Budget outlines, trees;
  for (const auto& document : documents_) {
    outlines.values = 0;
    const Node outline = yaml::read_yaml(document.body, document.line, outlines, outline_keys);
    if (!outline) {
      empty_.insert(&document);
      continue;
    }

    // By its mark, or by having a name that injection would use.
    const bool may_be_ours = document.body.find(sidecar_name) != std::string_view::npos;
    const auto matters = [&](const Node& object) {
      return is_workload(object) || is_service(object) || is_network_policy(object) ||
             (may_be_ours && is_rbac(object));
    };
    bool needs_tree = false;
    for_each_object(outline, [&](const Node& object) {
      collect_webhooks(object, webhooks_);
      needs_tree = needs_tree || matters(object);
    });
    if (!needs_tree) continue;

    auto& tree = trees_[&document];
    tree.before = yaml::read_yaml(document.body, document.line, trees);
    tree.after = tree.before;
    for_each_object(tree.after, [&](Node& object) {
      if (matters(object)) objects_.push_back(&object);
      if (objects_.size() <= most_objects) return;
      throw Error(object.source.line,
                  fmt::format("past the limit of {} workloads, Services and NetworkPolicies: split the input",
                              most_objects));
    });
  }
}

std::string Manifests::where(int line) const {
  const auto number =
      std::count_if(documents_.begin(), documents_.end(), [&](const yaml::Document& document) {
        return document.line <= line && !document.body.empty() && !empty_.contains(&document);
      });
  return fmt::format("document {}, line {}", number, line);
}

std::string Manifests::text() && {
  std::string out;
  for (const auto& document : documents_) {
    if (const auto tree = trees_.find(&document); tree != trees_.end()) {
      write(document, tree->second, out);
    } else {
      out.append(document.head).append(document.body);
    }
  }
  return out;
}

void Manifests::write(const yaml::Document& document, Tree& tree, std::string& out) {
  Node& root = tree.after;
  if (dropped_.contains(&root)) return;
  auto added = std::move(added_[&root]);
  if (is_list(root)) {
    update_items(root);
    if (annotation(root, list_annotation) && root["items"].items().size() == 1)
      root = Node(root["items"].items()[0]);
  } else if (yaml::is_json(document.body) && !added.empty()) {
    root = make_list(root, std::exchange(added, {}));
  }

  const auto line_break = yaml::line_break_of(document.body);
  out += document.head;
  if (same(tree.before, root)) {
    out += document.body;
  } else {
    // A block mapping cannot begin on the line of its ---.
    if (!root.flow && (document.head.ends_with(' ') || document.head.ends_with('\t'))) out += line_break;
    out += yaml::rewrite(document.body, document.line, tree.before, root);
  }

  for (const auto& object : added) {
    if (!out.ends_with('\n')) out += line_break;
    out.append("---").append(line_break).append(yaml::write_yaml(object, line_break));
  }
}

void Manifests::update_items(Node& list) {
  auto& items = list.at("items").children;
  std::vector<Node> updated;
  for (auto& item : items) {
    if (is_list(item)) update_items(item);
    if (!dropped_.contains(&item)) updated.push_back(std::move(item));
    if (const auto added = added_.extract(&item))
      updated.insert(updated.end(), added.mapped().begin(), added.mapped().end());
  }
  items = std::move(updated);
}

}  // namespace leasekeeper::inject
