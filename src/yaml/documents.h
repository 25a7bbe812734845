#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace leasekeeper::yaml {

inline constexpr std::size_t most_documents = 100'000;

// A stream's heads and bodies, in order, make up its text exactly.
struct Document {
  std::string_view head;  // the --- line, directives and byte-order marks
  std::string_view body;
  int line = 1;  // of the body
};

// Splits at --- lines and between JSON objects, without parsing.
std::vector<Document> split_documents(std::string_view text);

// Windows PowerShell's > writes UTF-16 with a byte-order mark. Any other text is left as it is.
std::string to_utf8(std::string text);

}  // namespace leasekeeper::yaml
