#include "kube/config_file.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace leasekeeper::kube {
namespace {

constexpr int most_documents = 100;
constexpr long most_brackets = 20'000;
constexpr std::size_t most_merged_mappings = 64;

// Follows merge keys (`<<: *defaults`), which yaml-cpp leaves to its caller.
YAML::Node find(const YAML::Node& node, const std::string& key) {
  std::vector<YAML::Node> mappings{node};
  for (std::size_t next = 0; next < std::min(mappings.size(), most_merged_mappings); ++next) {
    const YAML::Node mapping = mappings[next];
    if (!mapping.IsMap()) continue;
    if (const auto value = mapping[key]) return value;
    const auto merged = mapping["<<"];
    if (!merged) continue;
    if (merged.IsMap()) mappings.push_back(merged);
    if (merged.IsSequence()) std::copy(merged.begin(), merged.end(), std::back_inserter(mappings));
  }
  return {};
}

std::string line_of(const YAML::Node& node, const std::string& file) {
  return node.Mark().is_null() ? file : fmt::format("{}, line {}", file, node.Mark().line + 1);
}

void expect(bool holds, const YAML::Node& node, const std::string& file, std::string_view problem) {
  if (!holds && !node.IsNull()) throw std::runtime_error(fmt::format("{}: {}", line_of(node, file), problem));
}

YAML::Node sequence(const YAML::Node& value, const std::string& key, const std::string& file) {
  expect(value.IsSequence(), value, file, key + " must be a list: begin each entry with \"- \"");
  return value;
}

std::string scalar(const YAML::Node& value, const std::string& key, const std::string& file) {
  expect(value.IsScalar(), value, file, key + " must be text: put it in quotes");
  return value.IsNull() ? "" : value.Scalar();
}

struct IgnoreEvents : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}
};

// yaml-cpp queues every open bracket before it checks the depth, and finds endless empty documents in a
// stray comma. Both would take all the memory there is.
void check_limits(const std::string& text, const std::string& path) {
  if (std::count_if(text.begin(), text.end(), [](char c) { return c == '[' || c == '{'; }) > most_brackets) {
    throw std::runtime_error(
        fmt::format("{} has over {} brackets: is it a kubeconfig?", path, most_brackets));
  }
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  IgnoreEvents sink;
  for (int count = 1; parser.HandleNextDocument(sink); ++count) {
    if (count > most_documents) {
      throw std::runtime_error(fmt::format("{} has a stray comma or over {} documents: is it a kubeconfig?",
                                           path, most_documents));
    }
  }
}

}  // namespace

Section::Section(const YAML::Node& node, std::string file)
    : node_(std::make_shared<const YAML::Node>(node)), file_(std::move(file)) {
  expect(node.IsMap(), node, file_, "expected keys and values, as `kubectl config view` prints");
}

Section::operator bool() const { return node_->IsMap(); }
Section Section::operator[](const std::string& key) const { return {find(*node_, key), file_}; }
std::string Section::text(const std::string& key) const { return scalar(find(*node_, key), key, file_); }

bool Section::is_on(const std::string& key) const {
  const auto value = find(*node_, key);
  bool on = false;
  expect(YAML::convert<bool>::decode(value, on), value, file_, key + " must be true or false");
  return on;
}

std::vector<std::string> Section::texts(const std::string& key) const {
  std::vector<std::string> result;
  for (const auto& item : sequence(find(*node_, key), key, file_)) result.push_back(scalar(item, key, file_));
  return result;
}

std::vector<Section> Section::sections(const std::string& key) const {
  std::vector<Section> result;
  for (const auto& item : sequence(find(*node_, key), key, file_)) result.emplace_back(item, file_);
  return result;
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> result;
  for (const auto& pair : *node_) result.push_back(scalar(pair.first, "a key", file_));
  return result;
}

std::string Section::path(const std::string& key) const {
  return std::filesystem::absolute(file_).parent_path() / text(key);
}

std::string Section::place(const std::string& key) const {
  const auto value = find(*node_, key);
  return fmt::format("{}: {}", line_of(value.IsNull() ? *node_ : value, file_), key);
}

void Section::fail(const std::string& key, std::string_view problem) const {
  throw std::runtime_error(fmt::format("{} {}", place(key), problem));
}

Section parse_config_file(const std::string& text, const std::string& path) {
  try {
    check_limits(text, path);
    for (const auto& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) return {document, path};
    }
    return {YAML::Node(), path};
  } catch (const YAML::Exception& error) {
    throw std::runtime_error(
        fmt::format("{}, line {}: not valid YAML ({}): correct it, or fetch the kubeconfig again", path,
                    error.mark.line + 1, error.msg));
  }
}

}  // namespace leasekeeper::kube
