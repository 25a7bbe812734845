#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/messages.h"
#include "process/setup.h"

// The messages between the keeper and the shim, as JSON whose keys are the fields' names. The shim is a copy
// of the keeper's binary, so the format may change in any release. If a keeper's image is changed under a
// running shim, a message that the shim cannot read closes the connection, and its permit runs out.
namespace leasekeeper::process {

using Message = std::variant<Setup, DesiredState, Report>;

inline constexpr std::size_t longest_message = 65536;

std::string encode(const Message& message);
std::optional<Message> decode(std::string_view text);  // nothing if it is malformed

}  // namespace leasekeeper::process
