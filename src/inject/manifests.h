#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "yaml/documents.h"
#include "yaml/node.h"

namespace leasekeeper::inject {

using yaml::Node;

// A Service that the API server itself calls: for admission, conversion or an aggregated API.
struct Webhook {
  std::string service;
  std::string service_namespace;
  std::string owner;  // Kind/name
};

// A stream of manifests. Every document is checked, but only the kinds that injection reads or changes
// become trees, so CRDs cost no memory. The text must outlive it.
class Manifests {
 public:
  explicit Manifests(std::string_view text) : documents_(yaml::split_documents(text)) {}

  // Apart from the constructor so that where() can place its errors.
  void read();

  // Workloads, Services, NetworkPolicies and Roles or bindings that mention leasekeeper, also
  // from Lists. Edit them in place.
  const std::vector<Node*>& objects() const { return objects_; }
  bool empty() const { return empty_.size() == documents_.size(); }
  const std::vector<Webhook>& webhooks() const { return webhooks_; }

  void add_after(const Node& object, std::vector<Node> added) { added_[&object] = std::move(added); }
  void drop(const Node& object) { dropped_.insert(&object); }

  // "document 3, line 40". Documents that hold nothing are not counted.
  std::string where(int line) const;

  std::string text() &&;

 private:
  struct Tree {
    Node before;
    Node after;
  };

  void write(const yaml::Document& document, Tree& tree, std::string& out);
  void update_items(Node& list);

  std::vector<yaml::Document> documents_;
  std::set<const yaml::Document*> empty_;
  std::map<const yaml::Document*, Tree> trees_;
  std::vector<Node*> objects_;
  std::vector<Webhook> webhooks_;
  std::map<const Node*, std::vector<Node>> added_;
  std::set<const Node*> dropped_;
};

}  // namespace leasekeeper::inject
