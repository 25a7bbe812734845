#pragma once

#include <string>
#include <string_view>

#include "yaml/node.h"

namespace leasekeeper::yaml {

// One document, without markers, in which every scalar keeps its type.
std::string write_yaml(const Node& node, std::string_view line_break = "\n");

// "\r\n" or "\n", whichever ends the text's first line.
std::string_view line_break_of(std::string_view text);

}  // namespace leasekeeper::yaml
