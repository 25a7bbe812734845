#include "yaml/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <utility>

#include "yaml/error.h"
#include "yaml/json.h"

namespace leasekeeper::yaml {
namespace {

constexpr std::string_view byte_order_mark = "\ufeff";
constexpr auto npos = std::string_view::npos;

std::size_t line_length(std::string_view text) { return std::min(text.find('\n'), text.size() - 1) + 1; }

bool is_directive(std::string_view text) { return text.starts_with("%YAML ") || text.starts_with("%TAG "); }

bool is_separator(std::string_view text) {
  return text.starts_with("---") && (text.size() == 3 || text.substr(3, 1).find_first_of(" \t\r\n") == 0);
}

// Files joined by cat have marks in the middle.
std::size_t mark_length(std::string_view text) {
  return text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
}

std::size_t head_length(std::string_view text) {
  auto at = mark_length(text);
  while (is_directive(text.substr(at))) at += line_length(text.substr(at));
  if (!is_separator(text.substr(at))) return at;

  const auto line = text.substr(at, line_length(text.substr(at)));
  const auto content = line.find_first_not_of(" \t\r\n", 3);
  at += content == npos || line[content] == '#' ? line.size() : content;
  return at + mark_length(text.substr(at));
}

std::size_t body_length(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at += line_length(text.substr(at))) {
    const auto line = text.substr(at + mark_length(text.substr(at)));
    if (is_separator(line) || is_directive(line)) return at;
  }
  return text.size();
}

}  // namespace

std::vector<Document> split_documents(std::string_view text) {
  if (const auto first = text.find_first_of("\r\n");
      first != npos && text[first] == '\r' && text.substr(first + 1, 1) != "\n") {
    throw Error(0, "line 1 ends in a carriage return alone: save the file with LF or CRLF line ends");
  }
  std::vector<Document> documents;
  int line = 1;
  const auto take = [&](std::string_view& from, std::size_t length) {
    const auto taken = from.substr(0, length);
    line += static_cast<int>(std::count(taken.begin(), taken.end(), '\n'));
    from.remove_prefix(length);
    return taken;
  };

  while (!text.empty()) {
    auto head = take(text, head_length(text));
    auto bodies = text.substr(0, body_length(text));
    text.remove_prefix(bodies.size());
    do {
      if (documents.size() == most_documents) {
        throw Error(line, fmt::format("line {} is past the limit of {} documents", line, most_documents));
      }
      documents.push_back({.head = std::exchange(head, {}), .line = line});
      documents.back().body = take(bodies, next_json_object(bodies));
    } while (!bodies.empty());
  }
  return documents;
}

std::string to_utf8(std::string text) {
  const bool little_endian = text.starts_with("\xff\xfe");
  if (!little_endian && !text.starts_with("\xfe\xff")) return text;

  std::u16string units;
  for (std::size_t at = 2; at < text.size(); at += 2) {
    const unsigned first = text[at] & 0xffU, second = text[at + 1] & 0xffU;
    units += static_cast<char16_t>(little_endian ? second << 8 | first : first << 8 | second);
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw Error(0, "the input begins as UTF-16 but is not: save the file as UTF-8 text");
  }
}

}  // namespace leasekeeper::yaml
