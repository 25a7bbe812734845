#include "base/json.h"

#include <simdjson.h>

#include <nlohmann/json.hpp>

namespace leasekeeper {

struct Json::Node {
  std::shared_ptr<simdjson::dom::document> document;
  simdjson::dom::element element;

  Json wrap(simdjson::dom::element other) const {
    Json json;
    if (!other.is_null()) json.node_ = std::make_shared<const Node>(Node{document, other});
    return json;
  }

  template <typename Wanted, typename Stored = Wanted>
  static std::optional<Wanted> get(const std::shared_ptr<const Node>& node) {
    Stored value{};
    if (!node || node->element.get(value) != simdjson::SUCCESS) return std::nullopt;
    return Wanted(value);
  }
};

Json Json::parse(std::string_view text) {
  simdjson::dom::parser parser;
  Node root{std::make_shared<simdjson::dom::document>()};
  if (text.empty() || parser.allocate(text.size(), deepest_nesting) != simdjson::SUCCESS ||
      parser.parse_into_document(*root.document, text.data(), text.size()).get(root.element) !=
          simdjson::SUCCESS) {
    return {};
  }
  return root.wrap(root.element);
}

Json Json::operator[](std::string_view key) const {
  simdjson::dom::element member;
  if (!node_ || node_->element[key].get(member) != simdjson::SUCCESS) return {};
  return node_->wrap(member);
}

std::optional<std::string> Json::string() const { return Node::get<std::string, std::string_view>(node_); }
std::optional<std::int64_t> Json::integer() const { return Node::get<std::int64_t>(node_); }
std::optional<bool> Json::boolean() const { return Node::get<bool>(node_); }

std::vector<Json> Json::items() const {
  std::vector<Json> result;
  if (const auto array = Node::get<simdjson::dom::array>(node_)) {
    for (const auto item : *array) result.push_back(node_->wrap(item));
  }
  return result;
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  std::vector<std::pair<std::string, Json>> result;
  if (const auto object = Node::get<simdjson::dom::object>(node_)) {
    for (const auto [key, value] : *object) result.emplace_back(key, node_->wrap(value));
  }
  return result;
}

std::string Json::dump() const { return node_ ? simdjson::minify(node_->element) : "null"; }

std::string json_quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace leasekeeper
