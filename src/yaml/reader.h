#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "yaml/node.h"

namespace leasekeeper::yaml {

inline constexpr int deepest_nesting = 128;
inline constexpr std::size_t most_values = 2'000'000;
inline constexpr std::size_t most_aliased_values = 250'000;

// What has been spent of the limits above. Sharing one among documents bounds them together.
struct Budget {
  std::size_t values = 0;
  std::size_t aliased_values = 0;
  std::size_t values_limit = most_values;
  std::size_t aliased_values_limit = most_aliased_values;
};

// Reads one document of YAML or JSON, expanding aliases and merge keys. `first_line` is its place in the
// input. If `only_keys` names any, other entries are checked but left out of the tree, at every depth.
Node read_yaml(std::string_view text, int first_line, Budget& budget,
               std::span<const std::string_view> only_keys = {});

// Reads a text that is no part of the input, so its values have no lines.
Node read_yaml(std::string_view text);

}  // namespace leasekeeper::yaml
