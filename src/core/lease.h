#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/clock.h"

namespace leasekeeper {

using Annotations = std::map<std::string, std::string, std::less<>>;

// The annotations on a Lease. They are a stored format: every later release reads them.
namespace annotation {

inline constexpr std::string_view prefix = "leasekeeper.io/";

// Requests. The first two are "<term>:<unique text>"; the holder of that term moves the value to `obeyed`
// and then acts. The third is the RFC 3339 time at which the pause ends.
inline constexpr const char* restart = "leasekeeper.io/restart";
inline constexpr const char* step_down = "leasekeeper.io/step-down";
inline constexpr const char* pause = "leasekeeper.io/pause";
inline constexpr const char* obeyed = "leasekeeper.io/obeyed";

// The holder's report, sent with each renewal. client-go keeps annotations when it takes over, so the
// report counts only while `reported_by` is the holder.
inline constexpr const char* reported_by = "leasekeeper.io/reported-by";
inline constexpr const char* mode = "leasekeeper.io/mode";              // exclusive, always-on
inline constexpr const char* controller = "leasekeeper.io/controller";  // as controller.state in /status
inline constexpr const char* starts = "leasekeeper.io/starts";          // processes that its shim has started
inline constexpr const char* pressure = "leasekeeper.io/pressure";

// The standby that goes first at the next handover. The others hang back, so a crowd does not stampede.
inline constexpr const char* next = "leasekeeper.io/next";

}  // namespace annotation

// A Lease as the API server returned it.
struct LeaseRecord {
  std::string uid;
  std::uint64_t version = 0;  // resourceVersion
  std::string holder;         // empty: free
  Duration duration{};        // zero: not set
  std::int32_t term = 0;      // leaseTransitions
  std::string acquire_time;   // RFC 3339. The core compares times for equality only.
  std::string renew_time;
  Annotations annotations;                    // those under annotation::prefix
  std::shared_ptr<const std::string> source;  // the whole object, so that a write keeps every other field

  std::string_view annotation_value(std::string_view key) const {
    const auto found = annotations.find(key);
    return found == annotations.end() ? std::string_view() : found->second;
  }
};

// A compare-and-swap against `base`, or a create when there is none.
struct LeaseWrite {
  std::optional<LeaseRecord> base;
  std::string holder;   // empty: a release
  Duration duration{};  // whole seconds
  std::int32_t term = 0;
  // Written as renewTime. The writer makes it unique, and so knows its own write when it reads it back.
  std::string renew_time;
  std::string acquire_time;
  Annotations annotations;  // replaces all those under annotation::prefix
};

enum class Outcome {
  ok,
  not_found,    // 404
  conflict,     // 409
  throttled,    // 429
  denied,       // 401 or 403
  unreachable,  // no connection was made, so nothing was sent
  failed,       // anything else; a write may have committed
};

struct LeaseReply {
  Outcome outcome = Outcome::failed;
  std::optional<LeaseRecord> record;  // present exactly when the outcome is ok
  Duration retry_after{};
  std::string error;  // for people: the cause and, where one is known, the remedy
};

}  // namespace leasekeeper
