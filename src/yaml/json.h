#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "yaml/node.h"

namespace leasekeeper::yaml {

// Whether the text begins as a JSON object does.
bool is_json(std::string_view text);

// Where the second of several JSON objects in a row begins, or the text's size.
std::size_t next_json_object(std::string_view text);

// JSON is YAML but for surrogate pairs and a few characters that YAML wants escaped. Lines stay in place.
std::string json_as_yaml(std::string_view json);

// Writes JSON with the indentation of `model`, and the white space round it.
std::string write_json(const Node& node, std::string_view model);

}  // namespace leasekeeper::yaml
