#pragma once

#include <string>
#include <string_view>

#include "yaml/node.h"

namespace leasekeeper::yaml {

// The text of `after`, an edited copy of `before`, which was read from `text` at `first_line`. Only the lines
// of values that differ are written anew, so comments and layout stay and a diff shows just the edit.
std::string rewrite(std::string_view text, int first_line, const Node& before, const Node& after);

}  // namespace leasekeeper::yaml
