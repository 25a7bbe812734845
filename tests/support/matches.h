#pragma once

#include <re2/re2.h>

#include <set>
#include <string>

namespace leasekeeper::support {

using Names = std::set<std::string>;

// What the pattern's first group captures, anywhere in the text.
inline Names matches(const std::string& text, const char* pattern) {
  const RE2 expression(pattern);
  Names found;
  re2::StringPiece rest(text);
  for (std::string match; RE2::FindAndConsume(&rest, expression, &match);) found.insert(match);
  return found;
}

}  // namespace leasekeeper::support
