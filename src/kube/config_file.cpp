#include "kube/config_file.h"

#include <fmt/core.h>

#include <filesystem>

#include "yaml/documents.h"
#include "yaml/error.h"
#include "yaml/reader.h"

namespace leasekeeper::kube {
namespace {

using yaml::Node;

// Far fewer than in manifests, because the keeper reads this within a sidecar's memory limit.
constexpr std::size_t most_values = 100'000;

}  // namespace

Section::Section(std::shared_ptr<const Node> node, std::string file)
    : node_(std::move(node)), file_(std::move(file)) {
  expect(*node_, Node::Kind::mapping, "expected keys and values, as `kubectl config view` prints");
}

std::string Section::line_of(const Node& node) const {
  return node.source.line == 0 ? file_ : fmt::format("{}, line {}", file_, node.source.line);
}

const Node& Section::expect(const Node& node, Node::Kind kind, const std::string& problem) const {
  if (node && node.kind != kind) throw std::runtime_error(fmt::format("{}: {}", line_of(node), problem));
  return node;
}

std::string Section::scalar(const Node& value, const std::string& key) const {
  return expect(value, Node::Kind::scalar, key + " must be text: put it in quotes").text();
}

const std::vector<Node>& Section::items(const std::string& key) const {
  return expect((*node_)[key], Node::Kind::sequence, key + " must be a list: begin each entry with \"- \"")
      .items();
}

Section::operator bool() const { return bool(*node_); }
Section Section::operator[](const std::string& key) const { return {{node_, &(*node_)[key]}, file_}; }
std::string Section::text(const std::string& key) const { return scalar((*node_)[key], key); }

bool Section::is_on(const std::string& key) const {
  const Node& value = (*node_)[key];
  if (!value || value.is_false()) return false;
  // Whether it is in quotes or not.
  if (!Node{.scalar = value.scalar}.is_true()) fail(key, "must be true or false");
  return true;
}

std::vector<std::string> Section::texts(const std::string& key) const {
  std::vector<std::string> result;
  for (const auto& item : items(key)) result.push_back(scalar(item, key));
  return result;
}

std::vector<Section> Section::sections(const std::string& key) const {
  std::vector<Section> result;
  for (const auto& item : items(key)) result.emplace_back(std::shared_ptr<const Node>(node_, &item), file_);
  return result;
}

std::map<std::string, std::vector<std::string>> Section::texts_by_key() const {
  std::map<std::string, std::vector<std::string>> result;
  for (const auto& entry : node_->entries()) {
    auto& values = result[entry.key];
    expect(entry, Node::Kind::sequence, entry.key + " must be a list");
    for (const auto& item : entry.items()) values.push_back(scalar(item, entry.key));
  }
  return result;
}

std::string Section::path(const std::string& key) const {
  return std::filesystem::absolute(file_).parent_path() / text(key);
}

std::string Section::place(const std::string& key) const {
  const Node& value = (*node_)[key];
  return fmt::format("{}: {}", line_of(value ? value : *node_), key);
}

void Section::fail(const std::string& key, std::string_view problem) const {
  throw std::runtime_error(fmt::format("{} {}", place(key), problem));
}

Section parse_config_file(const std::string& text, const std::string& path) {
  try {
    const auto utf8 = yaml::to_utf8(text);
    yaml::Budget budget{.values_limit = most_values, .aliased_values_limit = most_values};
    for (const auto& document : yaml::split_documents(utf8)) {
      if (auto root = yaml::read_yaml(document.body, document.line, budget)) {
        return {std::make_shared<const Node>(std::move(root)), path};
      }
    }
    return {std::make_shared<const Node>(), path};
  } catch (const yaml::Error& error) {
    throw std::runtime_error(fmt::format("{}, line {}: {}", path, std::max(error.line, 1), error.what()));
  }
}

}  // namespace leasekeeper::kube
