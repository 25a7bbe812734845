#pragma once

#include <optional>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// The newest state of a Lease that we know, and when it may be taken. As in client-go, a Lease expires one
// duration after we saw it change, by our own clock; the times that it holds are another machine's.
class LeaseView {
 public:
  enum class Freshness {
    stale,  // older than what we know, and ignored
    current,
    restored,  // current, but the version went back: etcd was restored from a backup
  };

  explicit LeaseView(const Timings& timings) : timings_(timings) {}

  // `record` is none if the Lease is not there. `read_id` is that of the read that brought it, or 0 for other
  // sources. A greater id was sent later.
  Freshness learn(const Step& step, std::optional<LeaseRecord> record, std::uint64_t version, CallId read_id);
  Freshness learn(const Step& step, const LeaseReply& reply, CallId read_id);

  bool known() const { return known_; }
  const std::optional<LeaseRecord>& record() const { return record_; }
  std::uint64_t version() const { return record_ ? record_->version : 0; }
  bool held() const { return record_ && !record_->holder.empty(); }
  std::int32_t next_term() const { return next_term_; }

  bool has_changed() const { return has_changed_; }  // since it was first read
  Time changed_at() const { return changed_at_; }
  Duration duration() const;
  Time expiry() const { return changed_at_ + duration(); }
  Time free_at() const {
    return held() ? std::max(expiry(), previous_holder_until_) : previous_holder_until_;
  }

  Time previous_holder_until() const { return previous_holder_until_; }

  // Ends the wait that a foreign change began.
  void forget_previous_holder() { previous_holder_until_ = long_ago; }

 private:
  Duration longest_stretch(const std::optional<LeaseRecord>& record) const;

  const Timings& timings_;
  bool known_ = false;
  bool has_changed_ = false;
  std::optional<LeaseRecord> record_;
  std::uint64_t newest_version_ = 0;
  CallId last_call_before_newest_ = 0;
  std::int32_t next_term_ = 0;
  Time changed_at_ = long_ago;
  Time previous_holder_until_ = long_ago;  // the holder of an earlier record may work until then
};

// What client-go and leasekeeper write to give a Lease up. An empty holder alone may be a hand edit.
inline constexpr Duration released_duration = 1s;

}  // namespace leasekeeper
