#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace leasekeeper {

using WallTime = std::chrono::system_clock::time_point;

// RFC 3339 in UTC with exactly six fractional digits, which Kubernetes' MicroTime demands.
std::string format_time(WallTime time);

// RFC 3339 with any fraction and offset.
std::optional<WallTime> parse_time(std::string_view text);

// Somebody else's text made safe for one line of a log or a terminal: control characters become \xNN.
std::string printable(std::string_view text);

// A random version 4 UUID.
std::string make_uuid();

}  // namespace leasekeeper
