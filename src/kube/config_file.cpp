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
constexpr long most_marks = 200'000;
constexpr std::size_t most_values = 100'000;
constexpr std::size_t most_bytes = 16 << 20;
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

std::vector<std::string> scalars(const YAML::Node& value, const std::string& key, const std::string& file) {
  std::vector<std::string> result;
  for (const auto& item : sequence(value, key, file)) result.push_back(scalar(item, key, file));
  return result;
}

// Measures a file as if its aliases were written out, before any tree is built.
class Meter : public YAML::EventHandler {
 public:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  explicit Meter(std::string path) : path_(std::move(path)) {}

  void OnDocumentStart(Mark) override { anchors_.clear(); }
  void OnDocumentEnd() override {}
  void OnNull(Mark mark, YAML::anchor_t anchor) override { OnScalar(mark, "", anchor, ""); }
  void OnScalar(Mark, Text, YAML::anchor_t anchor, Text text) override {
    open(anchor);
    add({0, text.size()});
    close();
  }
  void OnAlias(Mark mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor)) throw YAML::ParserException(mark, "an anchor contains itself");
    add(anchors_[anchor]);
  }
  void OnSequenceStart(Mark, Text, YAML::anchor_t anchor, Style) override { open(anchor); }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(Mark, Text, YAML::anchor_t anchor, Style) override { open(anchor); }
  void OnMapEnd() override { close(); }

 private:
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };

  void add(Size size) {
    total_ = {total_.values + size.values, total_.bytes + size.bytes};
    if (total_.values <= most_values && total_.bytes <= most_bytes) return;
    throw std::runtime_error(
        fmt::format("{} has over {} values or {} bytes, with its aliases written out: split it", path_,
                    most_values, most_bytes));
  }

  void open(YAML::anchor_t anchor) {
    open_.emplace_back(anchor, total_);
    add({1, 0});
  }

  void close() {
    const auto [anchor, before] = open_.back();
    open_.pop_back();
    if (anchor != YAML::NullAnchor)
      anchors_[anchor] = {total_.values - before.values, total_.bytes - before.bytes};
  }

  std::string path_;
  Size total_;
  std::vector<std::pair<YAML::anchor_t, Size>> open_;  // each with the total at its start
  std::map<YAML::anchor_t, Size> anchors_;
};

// yaml-cpp queues all that follows an open bracket before it reports any of it, and finds endless empty
// documents in a stray comma. Both would take all the memory there is.
void check_limits(const std::string& text, const std::string& path) {
  constexpr std::string_view marks = "[]{},:?&*!'\"";
  const auto is_mark = [&](char letter) { return marks.find(letter) != std::string_view::npos; };
  if (std::count_if(text.begin(), text.end(), is_mark) > most_marks) {
    throw std::runtime_error(
        fmt::format("{} has over {} punctuation marks: is it a kubeconfig?", path, most_marks));
  }
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Meter meter(path);
  for (int count = 1; parser.HandleNextDocument(meter); ++count) {
    if (count > most_documents) {
      throw std::runtime_error(fmt::format("{} has a stray comma or over {} documents: is it a kubeconfig?",
                                           path, most_documents));
    }
  }
}

// What pasting from a page or a chat leaves behind is hard to see, and yaml-cpp's messages do not name it.
std::string_view remedy_for(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("```")) return "remove the lines of ```";
  if (has("\u00a0")) return "replace its no-break spaces with plain ones";
  if (has("\n\t")) return "indent with spaces, not tabs";
  if (has("\r") && !has("\n")) return "end its lines with LF or CRLF, not CR";
  return "correct it, or fetch the kubeconfig again";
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
  return scalars(find(*node_, key), key, file_);
}

std::vector<Section> Section::sections(const std::string& key) const {
  std::vector<Section> result;
  for (const auto& item : sequence(find(*node_, key), key, file_)) result.emplace_back(item, file_);
  return result;
}

std::map<std::string, std::vector<std::string>> Section::texts_by_key() const {
  std::map<std::string, std::vector<std::string>> result;
  for (const auto& pair : *node_) {
    const auto key = scalar(pair.first, "a key", file_);
    result[key] = scalars(pair.second, key, file_);
  }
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
    const auto cause = error.msg == YAML::ErrorMsg::BAD_FILE ? "nested too deeply" : error.msg;
    throw std::runtime_error(fmt::format("{}, line {}: not valid YAML ({}): {}", path, error.mark.line + 1,
                                         cause, remedy_for(text)));
  }
}

}  // namespace leasekeeper::kube
