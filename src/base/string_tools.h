#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace leasekeeper {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// The parts between separators, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);

// At most `limit` bytes, never ending inside a UTF-8 character.
std::string_view shorten(std::string_view text, std::size_t limit);

}  // namespace leasekeeper
