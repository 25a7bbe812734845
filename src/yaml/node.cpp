#include "yaml/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "yaml/error.h"

namespace leasekeeper::yaml {
namespace {

// Kubernetes reads YAML 1.1.
constexpr std::array null_words{"", "~", "null", "Null", "NULL"};
constexpr std::array true_words{"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"};
constexpr std::array false_words{"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"};
constexpr std::array other_words{".nan", ".NaN", ".NAN", "<<", "="};

bool is_among(std::string_view text, const auto& words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

// Errs towards yes, which costs only a pair of quotes.
bool may_be_number_or_date(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text.find_first_of(".0123456789") == 0 &&
         text.find_first_not_of("0123456789abcdefABCDEFxXoO_+-.:tTZ inIN") == std::string_view::npos;
}

Node::Style style_for(std::string_view text) {
  if (text.find('\n') != std::string_view::npos) return Node::Style::literal;
  const bool needs_quotes = is_among(text, null_words) || is_among(text, true_words) ||
                            is_among(text, false_words) || is_among(text, other_words) ||
                            may_be_number_or_date(text);
  return needs_quotes ? Node::Style::double_quoted : Node::Style::plain;
}

std::string_view describe(Node::Kind kind) {
  if (kind == Node::Kind::scalar) return "a single value";
  return kind == Node::Kind::sequence ? "a list" : "a mapping";
}

std::string_view subject(const Node& node) { return node.key.empty() ? "this" : std::string_view(node.key); }

}  // namespace

Node Node::string(std::string text) {
  const auto style = style_for(text);
  return {.scalar = std::move(text), .style = style};
}

Node Node::number(long value) { return {.scalar = std::to_string(value)}; }

Node Node::boolean(bool value) { return {.scalar = value ? "true" : "false"}; }

Node Node::sequence(std::vector<Node> items) {
  Node node{.kind = Kind::sequence};
  for (auto& item : items) node.append(std::move(item));
  return node;
}

Node Node::strings(const std::vector<std::string>& texts) {
  Node node = sequence();
  for (const auto& text : texts) node.append(string(text));
  return node;
}

Node Node::mapping(std::vector<std::pair<std::string, Node>> entries) {
  Node node{.kind = Kind::mapping};
  for (auto& entry : entries) node.set(entry.first, std::move(entry.second));
  return node;
}

bool Node::is_null() const {
  return kind == Kind::scalar && style == Style::plain && is_among(scalar, null_words);
}

bool Node::is_false() const { return kind == Kind::scalar && is_among(scalar, false_words); }

bool Node::is_string() const {
  return kind == Kind::scalar && (style != Style::plain || style_for(scalar) != Style::double_quoted);
}

void Node::expect(Kind wanted) const {
  if (kind == wanted || is_null()) return;
  throw Error(source.line, fmt::format("{} is {}, where Kubernetes takes {}", subject(*this), describe(kind),
                                       describe(wanted)));
}

void Node::become(Kind wanted) {
  expect(wanted);
  if (!children.empty()) return;
  kind = wanted;
  scalar.clear();
  tag.clear();
  flow = false;
}

const Node& Node::operator[](std::string_view name) const {
  static const Node null;
  const Node* found = find(name);
  return found != nullptr ? *found : null;
}

const std::vector<Node>& Node::items() const {
  expect(Kind::sequence);
  return children;
}

const std::vector<Node>& Node::entries() const {
  expect(Kind::mapping);
  return children;
}

const std::string& Node::text() const {
  static const std::string empty;
  expect(Kind::scalar);
  return is_null() ? empty : scalar;
}

std::vector<std::string> Node::texts() const {
  std::vector<std::string> all;
  for (const auto& item : items()) all.push_back(item.text());
  return all;
}

long Node::integer_or(long fallback) const {
  if (is_null()) return fallback;
  const std::string_view digits = text();
  const int base = digits.starts_with('0') ? 8 : 10;
  unsigned value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end()) {
    throw Error(source.line,
                fmt::format("{} is \"{}\": write a whole number, 0 or more", subject(*this), digits));
  }
  return value;
}

bool Node::is_true() const { return is_among(text(), true_words); }

const Node* Node::find(std::string_view name) const {
  for (const auto& entry : entries()) {
    if (entry.key == name) return &entry;
  }
  return nullptr;
}

Node* Node::find(std::string_view name) { return const_cast<Node*>(std::as_const(*this).find(name)); }

Node& Node::at(const std::string& name) {
  become(Kind::mapping);
  if (Node* found = find(name)) return *found;
  return children.emplace_back(Node{.key = name, .key_style = style_for(name)});
}

void Node::set(const std::string& name, Node value) {
  Node& entry = at(name);
  value.key = entry.key;
  value.key_style = entry.key_style;
  value.source = {};
  entry = std::move(value);
}

void Node::erase(std::string_view name) {
  expect(Kind::mapping);
  std::erase_if(children, [&](const Node& entry) { return entry.key == name; });
}

void Node::append(Node item) {
  become(Kind::sequence);
  item.key.clear();
  item.source = {};
  children.push_back(std::move(item));
}

bool same(const Node& left, const Node& right) {
  if (left.is_null() && right.is_null()) return true;
  return left.kind == right.kind && left.tag == right.tag && left.scalar == right.scalar &&
         (left.style == right.style || left.is_string() == right.is_string()) &&
         std::equal(left.children.begin(), left.children.end(), right.children.begin(), right.children.end(),
                    [](const Node& a, const Node& b) { return a.key == b.key && same(a, b); });
}

}  // namespace leasekeeper::yaml
