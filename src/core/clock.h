#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace leasekeeper {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

// Names CLOCK_BOOTTIME, which the keeper and the shim share and which counts through a suspend.
// It has no now(): the core is told the time.
struct BootClock {};
using Time = std::chrono::time_point<BootClock, Duration>;

// Later than any real time and earlier than any real time, with room to add durations to either.
inline constexpr Time never{Duration::max() / 2};
inline constexpr Time long_ago{Duration::min() / 2};

inline constexpr Duration longest_duration = 24h * 365;

// Reads Go's syntax ("500ms", "1m30s", "1.5h", "0"). Refuses negative values and those over a year.
std::optional<Duration> parse_duration(std::string_view text);

// Writes Go's syntax, rounded to the millisecond unless it is shorter than one.
std::string format_duration(Duration duration);

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace leasekeeper
