#include "yaml/rewrite.h"

#include <algorithm>
#include <utility>

#include "yaml/error.h"
#include "yaml/json.h"
#include "yaml/reader.h"
#include "yaml/writer.h"

namespace leasekeeper::yaml {
namespace {

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  text.remove_prefix(line.size());
  return line;
}

bool is_blank_or_comment(std::string_view line) {
  const auto first = line.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos || line[first] == '#';
}

bool can_splice(const Node& before, const Node& after) {
  return before.source.line_per_child && after.kind == before.kind && !after.children.empty();
}

// Walks the text once, from the top, copying or skipping its lines and putting new ones between them.
class Splicer {
 public:
  Splicer(std::string_view text, int first_line)
      : rest_(text), line_(first_line), line_break_(line_break_of(text)) {}

  std::string document(const Node& before, const Node& after) {
    collection(before, after);
    return std::move(out_.append(rest_));
  }

  // The comments above the first value, which is where Helm names the template.
  std::string preamble(const Node& before) {
    copy_until(before.source.line);
    return std::move(out_);
  }

 private:
  void collection(const Node& before, const Node& after) {
    const auto column = static_cast<std::size_t>(before.source.column);
    copy_until(before.children.front().source.line);

    // In a list the first entry shares its line with the dash, which has to go to whichever ends up first.
    const std::string dash(rest_.substr(0, column));
    const auto start = out_.size();
    blanked_ = column;

    auto next = after.children.begin();
    const auto add_until = [&](auto end) {
      for (; next != end; ++next) add(*next, after.kind, column);
    };
    for (const auto& old : before.children) {
      const auto kept =
          std::find_if(next, after.children.end(), [](const Node& n) { return n.source.line != 0; });
      if (kept != after.children.end() && kept->source.line == old.source.line) {
        add_until(kept);
        child(old, *next++, after.kind, column);
      } else {
        skip(old);
      }
    }
    add_until(after.children.end());
    put_back(dash, start);
  }

  void child(const Node& before, const Node& after, Node::Kind parent, std::size_t column) {
    if (same(before, after)) {
      copy_until(before.source.end_line);
    } else if (can_splice(before, after)) {
      collection(before, after);
    } else {
      skip(before);
      add(after, parent, column);
    }
  }

  void add(const Node& node, Node::Kind parent, std::size_t column) {
    if (!out_.empty() && !out_.ends_with('\n')) out_ += line_break_;
    const auto text = write_yaml({.children = {node}, .kind = parent}, line_break_);
    for (std::string_view rest = text; !rest.empty();) out_.append(column, ' ').append(take_line(rest));
  }

  void copy_until(int line) {
    for (; line_ < line && !rest_.empty(); ++line_) {
      const auto text = take_line(rest_);
      const auto blanked = std::min(std::exchange(blanked_, 0), text.size());
      out_.append(blanked, ' ').append(text.substr(blanked));
    }
  }

  void skip(const Node& node) {
    copy_until(node.source.line);
    for (; line_ < node.source.end_line && !rest_.empty(); ++line_) take_line(rest_);
    blanked_ = 0;
  }

  void put_back(const std::string& dash, std::size_t start) {
    for (auto rest = std::string_view(out_).substr(start); !rest.empty();) {
      const auto at = out_.size() - rest.size();
      if (is_blank_or_comment(take_line(rest))) continue;
      out_.replace(at, dash.size(), dash);
      return;
    }
  }

  std::string_view rest_;
  int line_;  // of rest_
  std::string_view line_break_;
  std::size_t blanked_ = 0;  // how much of the next line is copied as spaces
  std::string out_;
};

bool reads_as(std::string_view text, const Node& expected) {
  try {
    return same(read_yaml(text), expected);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string rewrite(std::string_view text, int first_line, const Node& before, const Node& after) {
  if (is_json(text)) return write_json(after, text);

  // An edit under an anchor would reach its aliases too. Reading the result back tells, and then the
  // document is written whole, with its aliases expanded.
  if (can_splice(before, after)) {
    auto spliced = Splicer(text, first_line).document(before, after);
    if (reads_as(spliced, after)) return spliced;
  }
  // YAML has more line breaks than LF, so one line here may hold more than a comment.
  const auto preamble = Splicer(text, first_line).preamble(before);
  return (reads_as(preamble, Node{}) ? preamble : "") + write_yaml(after, line_break_of(text));
}

}  // namespace leasekeeper::yaml
