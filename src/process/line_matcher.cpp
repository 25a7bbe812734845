#include "process/line_matcher.h"

#include <re2/re2.h>

namespace leasekeeper::process {
namespace {

constexpr std::size_t longest_excerpt = 300;

// Many lines are searched in one call, which is several times quicker than a call for each. So ^ and $ must
// match at line ends, and nothing may match across one.
std::shared_ptr<const RE2> compile(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  options.set_never_capture(true);
  return std::make_shared<const RE2>("(?m)" + pattern, options);
}

}  // namespace

std::string pattern_problem(const std::string& pattern) {
  const RE2 as_written(pattern, RE2::Quiet);
  if (!as_written.ok()) return as_written.error();
  // As "" and "failed|" do.
  if (RE2::PartialMatch("", as_written) && RE2::PartialMatch("\x01", as_written))
    return "it matches every line";
  return compile(pattern)->error();
}

// The sentence must open the line's own message, so that a user's text which the controller quotes does not
// count. The headers are those of klog, of zap's console, of JSON and of logfmt. Whatever klog puts down to
// client-go's elector counts in any wording.
std::string campaign_pattern(const std::string& lease) {
  return R"re(^([^\]"]* leaderelection\.go:\d+\]|([^\]"]*\] "?|(\S+\t)*"?|\{([^{]*,)? ?"(msg|message)": ?"|(\w+=("[^"\\]*"|[^\s"]*) )*msg=")re"
         R"re()[Aa]ttempting to acquire leader lease).*[\s"=])re" +
         RE2::QuoteMeta(lease) + R"((\.\.\.|["\s\\]|$))";
}

LineMatcher::LineMatcher(const std::vector<std::string>& patterns) {
  for (const auto& pattern : patterns) patterns_.push_back(compile(pattern));
}

std::optional<std::string> LineMatcher::feed(std::string_view bytes) {
  if (patterns_.empty()) return std::nullopt;
  std::optional<std::string> match;
  while (!bytes.empty() && !match) {
    if (const auto last_end = bytes.rfind('\n'); unfinished_.empty() && last_end != std::string_view::npos) {
      match = search(bytes.substr(0, last_end));
      bytes.remove_prefix(last_end + 1);
      continue;
    }
    const auto piece = bytes.substr(0, std::min(bytes.find('\n'), longest_line - unfinished_.size()));
    unfinished_ += piece;
    bytes.remove_prefix(piece.size());
    if (bytes.empty()) break;
    if (bytes.front() == '\n') bytes.remove_prefix(1);
    match = search(unfinished_);
    unfinished_.clear();
  }
  return match;
}

std::optional<std::string> LineMatcher::search(std::string_view lines) {
  for (const auto& pattern : patterns_) {
    re2::StringPiece found;
    if (!pattern->Match({lines.data(), lines.size()}, 0, lines.size(), RE2::UNANCHORED, &found, 1)) continue;
    const auto before = lines.substr(0, found.data() - lines.data());
    const auto line = lines.substr(before.rfind('\n') + 1);
    return std::string(line.substr(0, std::min(line.find('\n'), longest_excerpt)));
  }
  return std::nullopt;
}

}  // namespace leasekeeper::process
