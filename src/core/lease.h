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
inline constexpr const char* requested =
    "leasekeeper.io/requested";  // JSON: the last request, by whom and why

// The holder's report, sent with each renewal. client-go keeps annotations when it takes over, so the
// report counts only while `reported_by` is the holder.
inline constexpr const char* reported_by = "leasekeeper.io/reported-by";
inline constexpr const char* mode = "leasekeeper.io/mode";              // as --mode
inline constexpr const char* controller = "leasekeeper.io/controller";  // as controller.state in /status
inline constexpr const char* starts = "leasekeeper.io/starts";          // processes that its shim has started
inline constexpr const char* pressure = "leasekeeper.io/pressure";

inline constexpr const char* version = "leasekeeper.io/version";
inline constexpr const char* pod = "leasekeeper.io/pod";  // NAMESPACE/NAME
inline constexpr const char* revision = "leasekeeper.io/revision";
inline constexpr const char* other_leases =
    "leasekeeper.io/other-leases";  // only watched, with spaces between
inline constexpr const char* kept_because = "leasekeeper.io/kept-because";  // in proxy mode, in words
inline constexpr const char* keeping = "leasekeeper.io/keeping";  // the same, as the name of a KeepingReason
// "<term>:<the keeper's own name>", in proxy mode, where the holder's name may not tell one replica from
// another.
inline constexpr const char* keeper = "leasekeeper.io/keeper";
// "<term>:<duration>/<deadline>/<retry period>/<longest duration>". It counts only in that term.
inline constexpr const char* timings = "leasekeeper.io/timings";

// The fingerprint() of the holder's last write. A copy of the Lease, or an edit of its duration, has another.
inline constexpr const char* written_as = "leasekeeper.io/written-as";

// These two outlast their writer's term. The revisions that have led healthily, newest first, with spaces
// between them; and "<count> <time of the last> <identity>" for a controller that has failed of late.
inline constexpr const char* proven = "leasekeeper.io/proven-revisions";
inline constexpr const char* failures = "leasekeeper.io/failures";

// The term, in the renewal that comes just before the holder deletes the Lease.
inline constexpr const char* deleting = "leasekeeper.io/deleting";

// "<time> <program>": when a controller was seen to exit on losing this Lease, and its Report::program. One
// that names no program is not believed.
inline constexpr const char* exits_on_loss = "leasekeeper.io/exits-on-loss";

// "<time> <identity>" of the replica whose turn it is to restart, and the last FindingNote, in words and as
// data. Any replica writes these three, whoever holds the Lease.
inline constexpr const char* restarting = "leasekeeper.io/restarting";
inline constexpr const char* stuck = "leasekeeper.io/stuck";
inline constexpr const char* finding = "leasekeeper.io/finding";

// The holder's last few Interruptions, one on each line and the newest last. An Event has the one that it
// ends.
inline constexpr const char* interruptions = "leasekeeper.io/interruptions";

// NAMESPACE/NAME, on an Event. There `reported_by`, `keeping` and `kept_because` are about that Lease.
inline constexpr const char* lease = "leasekeeper.io/lease";

// The standby that goes first at the next handover. The others hang back.
inline constexpr const char* next = "leasekeeper.io/next";

}  // namespace annotation

struct LeaseName {
  std::string namespace_name;
  std::string name;

  auto operator<=>(const LeaseName&) const = default;
  std::string text() const { return namespace_name + "/" + name; }
};

inline std::string restart_lock_name(const std::string& lease) { return lease + "-restart"; }

// A Lease as the API server returned it.
struct LeaseRecord {
  std::string uid;
  std::uint64_t version = 0;  // resourceVersion
  std::string holder;         // empty: free
  Duration duration{};        // zero: not set
  std::int32_t term = 0;      // leaseTransitions
  std::string acquire_time;   // RFC 3339. No expiry is computed from these two.
  std::string renew_time;
  Annotations annotations;                    // those under annotation::prefix
  std::shared_ptr<const std::string> source;  // the whole object, so that a write keeps every other field

  std::string_view annotation_value(std::string_view key) const {
    const auto found = annotations.find(key);
    return found == annotations.end() ? std::string_view() : found->second;
  }
};

inline bool held_by_leasekeeper(const LeaseRecord& lease) {
  return !lease.holder.empty() && lease.annotation_value(annotation::reported_by) == lease.holder;
}

inline bool holder_deletes(const LeaseRecord& lease) {
  return held_by_leasekeeper(lease) &&
         lease.annotation_value(annotation::deleting) == std::to_string(lease.term);
}

// The last holder was no keeper, on a Lease that is held or that a keeper has held before.
inline bool another_elector_has_led(const LeaseRecord& lease) {
  if (!lease.holder.empty()) return !held_by_leasekeeper(lease);
  const auto written = lease.annotation_value(annotation::written_as);
  return !written.empty() && !written.starts_with(std::to_string(lease.term) + ":");
}

// Some elector has held it, and no keeper ever has.
inline bool belongs_to_another_election(const LeaseRecord& lease) {
  return !lease.renew_time.empty() && !lease.annotations.contains(annotation::mode);
}

// The UID is empty in a create.
inline std::string fingerprint(std::int32_t term, const std::string& uid, Duration duration) {
  return std::to_string(term) + ":" + uid + ":" + std::to_string(duration / 1s);
}

// Of a proxied controller's own labels, annotations, owners and finalizers. Each side is JSON, or empty. What
// is only in `before` is removed.
struct MetadataChange {
  std::string before;
  std::string after;

  bool operator==(const MetadataChange&) const = default;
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
  MetadataChange metadata;
  bool only_annotations = false;  // the rest of `base` stays as it is, to the byte
  bool dry_run = false;           // it passes admission, and is not stored
};

inline LeaseWrite with_annotations(const LeaseRecord& base, Annotations annotations) {
  return {.base = base,
          .holder = base.holder,
          .duration = base.duration,
          .term = base.term,
          .renew_time = base.renew_time,
          .acquire_time = base.acquire_time,
          .annotations = std::move(annotations),
          .only_annotations = true};
}

enum class Outcome {
  ok,
  not_found,    // 404
  conflict,     // 409
  throttled,    // 429
  denied,       // 401 or 403
  rejected,     // the request is invalid, or an admission policy says so: 400, 422 and the like
  unreachable,  // no connection was made, so nothing was sent
  failed,       // anything else; a write may have committed
};

// The API server works, and will go on saying no until somebody changes something.
inline bool is_refusal(Outcome outcome) { return outcome == Outcome::denied || outcome == Outcome::rejected; }

// Nothing shows that the API server works.
inline bool is_silence(Outcome outcome) {
  return outcome == Outcome::unreachable || outcome == Outcome::failed;
}

struct LeaseReply {
  Outcome outcome = Outcome::failed;
  std::optional<LeaseRecord> record;  // present exactly when the outcome is ok
  Duration retry_after{};
  std::string error;           // for people: the cause and, where one is known, the remedy
  std::string priority_level;  // the UID of the level that API Priority and Fairness gave the call
};

}  // namespace leasekeeper
