#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/messages.h"
#include "process/setup.h"

// The messages between the keeper and the shim, as JSON. A keeper's container can be upgraded under a running
// shim, so a later release only adds optional fields, and unknown ones are ignored.
namespace leasekeeper::process {

using Message = std::variant<Setup, DesiredState, Report>;

inline constexpr std::size_t longest_message = 65536;

std::string encode(const Message& message);
std::optional<Message> decode(std::string_view text);  // nothing if it is malformed

}  // namespace leasekeeper::process
