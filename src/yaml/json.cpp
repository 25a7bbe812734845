#include "yaml/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/json.h"

namespace leasekeeper::yaml {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

// The value of the \uXXXX that begins the text, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(text.begin() + 2, text.begin() + 6, unit, 16);
  return unit;
}

struct Escape {
  std::size_t length = 0;
  unsigned code = 0;
};

// The character that begins the text, if YAML would reject it or take it for a line break.
Escape needed_escape(std::string_view text) {
  const auto byte = [&](std::size_t index) { return index < text.size() ? text[index] & 0xffU : 0; };
  if (const auto high = escaped_unit(text); high >> 10 == 0x36) {
    const auto low = escaped_unit(text.substr(6));
    if (low >> 10 == 0x37) return {12, 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff)};
  }
  if (byte(0) == 0x7f) return {1, 0x7f};
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return {2, byte(1)};
  if (text.starts_with("\u2028")) return {3, 0x2028};
  if (text.starts_with("\u2029")) return {3, 0x2029};
  return {};
}

// `line_start` is the line break and indentation of the node's own line; empty for JSON on one line.
void write(const Node& node, const std::string& line_start, std::string_view step, std::string& out) {
  if (node.kind == Node::Kind::scalar) {
    out += node.is_null() ? "null" : node.is_string() ? json_quote(node.scalar) : node.scalar;
    return;
  }
  const bool is_mapping = node.kind == Node::Kind::mapping;
  const auto inner = line_start + std::string(step);
  out += is_mapping ? '{' : '[';
  for (const auto& child : node.children) {
    if (&child != node.children.data()) out += ',';
    out += inner;
    if (is_mapping) out += json_quote(child.key) + (inner.empty() ? ":" : ": ");
    write(child, inner, step, out);
  }
  if (!node.children.empty()) out += line_start;
  out += is_mapping ? '}' : ']';
}

}  // namespace

bool is_json(std::string_view text) {
  text = skip_blanks(text);
  return text.starts_with('{') && skip_blanks(text.substr(1)).starts_with('"');
}

std::size_t next_json_object(std::string_view text) {
  if (!is_json(text)) return text.size();
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == '{') ++depth;
    if (letter == '}' && --depth == 0) {
      const auto rest = skip_blanks(text.substr(at + 1));
      return is_json(rest) ? text.size() - rest.size() : text.size();
    }
  }
  return text.size();
}

std::string json_as_yaml(std::string_view json) {
  std::string yaml;
  yaml.reserve(json.size());
  while (!json.empty()) {
    const auto suspect =
        std::find_if(json.begin(), json.end(), [](unsigned char c) { return c == '\\' || c >= 0x7f; });
    const auto escape = suspect == json.begin() ? needed_escape(json) : Escape{};
    if (escape.length > 0) {
      yaml += fmt::format("\\U{:08x}", escape.code);
      json.remove_prefix(escape.length);
    } else {
      const auto kept = json.substr(0, json.starts_with('\\') ? 2 : std::max(suspect - json.begin(), 1L));
      yaml += kept;
      json.remove_prefix(kept.size());
    }
  }
  return yaml;
}

std::string write_json(const Node& node, std::string_view model) {
  const auto open = model.find('{');
  const auto gap = model.substr(open + 1, model.find('"') - open - 1);
  const auto step_at = gap.rfind('\n');
  const bool on_one_line = step_at == std::string_view::npos;
  const std::string line_break = on_one_line ? "" : gap.find('\r') == std::string_view::npos ? "\n" : "\r\n";

  std::string out(model.substr(0, open));
  write(node, line_break, on_one_line ? "" : gap.substr(step_at + 1), out);
  return out.append(model.substr(model.find_last_not_of(blanks) + 1));
}

}  // namespace leasekeeper::yaml
