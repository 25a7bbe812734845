#include "yaml/reader.h"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "yaml/error.h"
#include "yaml/json.h"

// libyaml, because the YAML reader of kubectl and Helm is a port of it, and because it tells each value's
// quoting and extent.
namespace leasekeeper::yaml {
namespace {

// Long text is charged as several values, or one aliased scalar could fill the memory.
constexpr std::size_t bytes_per_value = 128;

const char* chars(const yaml_char_t* text) { return reinterpret_cast<const char*>(text); }

Node::Style style_of(yaml_scalar_style_t style) {
  switch (style) {
    case YAML_SINGLE_QUOTED_SCALAR_STYLE: return Node::Style::single_quoted;
    case YAML_DOUBLE_QUOTED_SCALAR_STYLE: return Node::Style::double_quoted;
    case YAML_LITERAL_SCALAR_STYLE:
    case YAML_FOLDED_SCALAR_STYLE: return Node::Style::literal;
    default: return Node::Style::plain;
  }
}

bool is_merge(const Node& entry) { return entry.key == "<<" && entry.key_style == Node::Style::plain; }

// As in kubectl, whatever comes last wins, be it a repeated key or a merge; within a merge, the first.
void resolve_keys(Node& mapping) {
  std::vector<Node> resolved;
  std::unordered_map<std::string, std::size_t> places;
  const auto put = [&](Node& entry) {
    const auto [place, is_new] = places.try_emplace(entry.key, resolved.size());
    if (is_new) {
      resolved.emplace_back();
    } else {
      mapping.source.line_per_child = false;
    }
    resolved[place->second] = std::move(entry);
  };
  const auto merge = [&](Node& other) {
    if (other.kind != Node::Kind::mapping) throw Error(other.source.line, "<< merges only mappings");
    mapping.source.line_per_child = false;
    std::for_each(other.children.begin(), other.children.end(), put);
  };

  resolved.reserve(mapping.children.size());
  for (auto& entry : mapping.children) {
    if (!is_merge(entry)) {
      put(entry);
    } else if (entry.kind == Node::Kind::sequence) {
      std::for_each(entry.children.rbegin(), entry.children.rend(), merge);
    } else {
      merge(entry);
    }
  }
  mapping.children = std::move(resolved);
}

// The usual causes of a syntax error, looked for in the line where libyaml noticed it and in the one before.
// The lines themselves are not quoted, since they may be a Secret's.
std::string_view likely_cause(std::string_view text, std::size_t line) {
  for (; line > 1; --line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  text = text.substr(0, text.find('\n', line == 0 ? 0 : text.find('\n') + 1));
  const auto lines = "\n" + std::string(text);
  constexpr std::pair<std::string_view, std::string_view> causes[]{
      {"\n```", "; take out the Markdown fence"},
      {"\n\t", "; indent with spaces, not tabs"},
      {"\u00a0", "; a no-break space here or on the line before must be a plain space"},
      {"{{", "; if this is a {{ template }}, render it first"},
      {"\n//", "; // begins no comment"},
      {" // ", "; // begins no comment"}};
  for (const auto& [mark, cause] : causes) {
    if (lines.find(mark) != std::string::npos) return cause;
  }
  return {};
}

class Reader {
 public:
  Reader(std::string_view text, int first_line, Budget& budget, std::span<const std::string_view> only_keys)
      : text_(text), first_line_(first_line), budget_(budget), only_keys_(only_keys) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  Reader(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Node document() {
    advance();
    if (advance() == YAML_STREAM_END_EVENT) return {};
    advance();
    Node root = value(0, true);
    advance();
    if (advance() != YAML_STREAM_END_EVENT)
      fail("a second document must begin with --- on a line of its own");
    return root;
  }

 private:
  int line(const yaml_mark_t& mark) const {
    return first_line_ == 0 ? 0 : first_line_ + static_cast<int>(mark.line);
  }
  int end_line() const { return line(event_.end_mark) + (event_.end_mark.column > 0 ? 1 : 0); }
  [[noreturn]] void fail(const std::string& message) const { throw Error(line(event_.start_mark), message); }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) {
      const auto before = text_.substr(0, parser_.problem_offset);
      throw Error(line({.line = static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'))}),
                  fmt::format("{}: save the file as UTF-8 text", parser_.problem));
    }
    const auto context = parser_.context == nullptr
                             ? ""
                             : fmt::format(" {} from line {}", parser_.context, line(parser_.context_mark));
    throw Error(line(parser_.problem_mark),
                fmt::format("not valid YAML or JSON: {}{}{}", parser_.problem, context,
                            likely_cause(text_, parser_.problem_mark.line)));
  }

  // Reads the value that begins with the current event, and stops on its last.
  Node value(int depth, bool wanted) {
    check_depth(depth);
    Node node{.source = {.line = line(event_.start_mark),
                         .end_line = end_line(),
                         .column = static_cast<int>(event_.start_mark.column)}};
    if (event_.type == YAML_ALIAS_EVENT) return alias(node.source, depth, wanted);

    const std::string anchor = begin(node);
    wanted = wanted || !anchor.empty();
    if (wanted) charge(node);
    if (node.kind != Node::Kind::scalar) read_children(node, depth, wanted);
    if (!anchor.empty()) anchors_[anchor] = copy(node, depth);
    return node;
  }

  // Fills in what the current event says of the node, and returns its anchor.
  std::string begin(Node& node) const {
    const auto properties = [&](const auto& data) {
      if (data.tag != nullptr) node.tag = chars(data.tag);
      return data.anchor != nullptr ? chars(data.anchor) : "";
    };
    if (event_.type == YAML_SCALAR_EVENT) {
      const auto& scalar = event_.data.scalar;
      node.scalar.assign(chars(scalar.value), scalar.length);
      node.style = style_of(scalar.style);
      const char* anchor = properties(scalar);
      if (node.tag == YAML_STR_TAG) {
        node.tag.clear();
        node.style = Node::Style::double_quoted;
      }
      return anchor;
    }
    const bool is_mapping = event_.type == YAML_MAPPING_START_EVENT;
    node.kind = is_mapping ? Node::Kind::mapping : Node::Kind::sequence;
    node.flow = is_mapping ? event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                           : event_.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    node.source.line_per_child = !node.flow;
    return is_mapping ? properties(event_.data.mapping_start) : properties(event_.data.sequence_start);
  }

  void read_children(Node& node, int depth, bool wanted) {
    const bool is_mapping = node.kind == Node::Kind::mapping;
    while (advance() != (is_mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
      Node child = is_mapping ? entry(depth + 1, wanted) : value(depth + 1, wanted);
      node.source.end_line = child.source.end_line;
      if (wanted && (!is_mapping || wants(child.key))) node.children.push_back(std::move(child));
    }
    if (node.flow) node.source.end_line = end_line();
    if (is_mapping) resolve_keys(node);
  }

  Node entry(int depth, bool wanted) {
    Node key = value(depth, event_.type == YAML_ALIAS_EVENT);
    if (key.kind != Node::Kind::scalar) {
      throw Error(key.source.line,
                  "a key must be a single value; if this is a {{ template }}, render it first");
    }
    advance();
    Node node = value(depth, wanted && wants(key.scalar));
    node.key = std::move(key.scalar);
    node.key_style = key.style;
    node.source.line = key.source.line;
    return node;
  }

  Node alias(const Node::Source& source, int depth, bool wanted) {
    const auto found = anchors_.find(chars(event_.data.alias.anchor));
    if (found == anchors_.end())
      fail(fmt::format("*{} names no anchor before it", chars(event_.data.alias.anchor)));
    Node node = wanted ? copy(found->second, depth) : Node{};
    node.source = source;
    return node;
  }

  bool wants(std::string_view key) const {
    return only_keys_.empty() || key == "<<" || std::count(only_keys_.begin(), only_keys_.end(), key) > 0;
  }

  Node copy(const Node& node, int depth) {
    charge_copy(node, depth);
    return node;
  }

  void charge_copy(const Node& node, int depth) {
    check_depth(depth);
    budget_.aliased_values += cost(node);
    if (budget_.aliased_values > budget_.aliased_values_limit) {
      fail(fmt::format("anchors and aliases expand past the limit of {} values",
                       budget_.aliased_values_limit));
    }
    for (const auto& child : node.children) charge_copy(child, depth + 1);
  }

  void charge(const Node& node) {
    budget_.values += cost(node);
    if (budget_.values > budget_.values_limit) {
      fail(fmt::format("past the limit of {} values: split the input, and keep CRDs out of Lists",
                       budget_.values_limit));
    }
  }

  static std::size_t cost(const Node& node) {
    return 1 + (node.key.size() + node.scalar.size() + node.tag.size()) / bytes_per_value;
  }

  void check_depth(int depth) const {
    if (depth > deepest_nesting)
      fail(fmt::format("nested deeper than the limit of {} levels", deepest_nesting));
  }

  std::string_view text_;
  int first_line_;
  Budget& budget_;
  std::span<const std::string_view> only_keys_;
  std::map<std::string, Node> anchors_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

}  // namespace

Node read_yaml(std::string_view text, int first_line, Budget& budget,
               std::span<const std::string_view> only_keys) {
  if (text.empty()) return {};
  if (is_json(text)) return Reader(json_as_yaml(text), first_line, budget, only_keys).document();
  return Reader(text, first_line, budget, only_keys).document();
}

Node read_yaml(std::string_view text) {
  Budget budget;
  return read_yaml(text, 0, budget);
}

}  // namespace leasekeeper::yaml
