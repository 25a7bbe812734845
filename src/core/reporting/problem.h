#pragma once

#include <string>
#include <string_view>

#include "core/lease.h"
#include "core/settings.h"

namespace leasekeeper {

// Something that lasts until a person acts, or a pause. It shows in /status for as long as it does, and all
// but a pause in a metric.
struct Problem {
  enum class Reason { long_wait, lease_refused, crash_loop, unprotected, lease_shared, stuck, paused };

  Reason reason;
  std::string message;  // with the remedy, and with nothing that changes by the second
};
std::string_view name(Problem::Reason reason);

inline constexpr int crash_loop_failures = 3;
inline constexpr Duration failure_memory = 10min;

// The value of annotation::failures.
struct Failures {
  int count = 0;
  std::string last;  // RFC 3339
  std::string identity;

  static Failures parse(std::string_view text);
  std::string text() const { return std::to_string(count) + " " + last + " " + identity; }
};

// The keeper, `status` and `doctor` say these in the same words.
std::string describe_failures(int count);
std::string describe_long_lease(const LeaseRecord& lease);
std::string long_lease_remedy(std::string_view lease_name, const Timings& timings);

}  // namespace leasekeeper
