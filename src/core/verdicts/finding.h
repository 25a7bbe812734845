#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/clock.h"

namespace leasekeeper {

// The ways in which a controller can be up and useless.
enum class Stuck {
  informer_died,
  watch_unread,
  component_missing,
  stopped_campaigning,
  stale_token,
  workers_hang
};

// For the metrics, in the same order.
inline constexpr std::array<std::string_view, 6> verdict_names{"informer-died",     "watch-unread",
                                                               "component-missing", "stopped-campaigning",
                                                               "stale-token",       "workers-hang"};

struct Finding {
  Stuck verdict;
  std::string evidence;  // in plain words
  Time since;            // when that began
  bool only_warns = false;
};

// How long ago, in whole seconds.
inline std::string format_since(Time since, Time now) {
  return format_duration(std::chrono::floor<std::chrono::seconds>(now - since));
}

}  // namespace leasekeeper
