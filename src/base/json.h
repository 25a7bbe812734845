#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace leasekeeper {

// A value in a document parsed by simdjson, behind a header that is quick to compile. Looking up what is
// not there gives an absent value, so that a path needs one check at its end: json["spec"]["holder"].text().
class Json {
 public:
  Json() = default;

  static constexpr std::size_t deepest_nesting = 128;

  // Absent when the text is not JSON, or is nested too deeply.
  static Json parse(std::string_view text);

  explicit operator bool() const { return node_ != nullptr; }  // present, and not null
  Json operator[](std::string_view key) const;

  // Each gives nothing when the value is absent or of another type.
  std::optional<std::string> string() const;
  std::optional<std::int64_t> integer() const;
  std::optional<bool> boolean() const;
  std::vector<Json> items() const;
  std::vector<std::pair<std::string, Json>> members() const;
  std::string text() const { return string().value_or(""); }

  std::string dump() const;

 private:
  struct Node;
  std::shared_ptr<const Node> node_;
};

// Text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_quote(std::string_view text);
inline std::string json_or_null(std::string_view text) { return text.empty() ? "null" : json_quote(text); }

}  // namespace leasekeeper
