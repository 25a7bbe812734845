#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace leasekeeper::process {

// Why the text is no RE2 pattern, or would match every line; empty if it is fine.
std::string pattern_problem(const std::string& pattern);

// Matches what client-go logs when it starts to campaign for "namespace/name".
std::string campaign_pattern(const std::string& lease);

// Finds the first line of a stream that matches any of the patterns, in linear time and bounded memory.
class LineMatcher {
 public:
  // A longer line may be matched in pieces of this size.
  static constexpr std::size_t longest_line = 65536;

  explicit LineMatcher(const std::vector<std::string>& patterns);

  // Takes the next bytes, and returns the start of a line that they complete and that matches.
  std::optional<std::string> feed(std::string_view bytes);

 private:
  std::optional<std::string> search(std::string_view lines);

  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
  std::string unfinished_;
};

}  // namespace leasekeeper::process
