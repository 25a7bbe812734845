#include "core/safety/lease_view.h"

#include <limits>
#include <tuple>

#include "core/recorded_timings.h"

namespace leasekeeper {
namespace {

// Annotations and labels are left out: changing them renews nothing.
auto spec(const LeaseRecord& record) {
  return std::tie(record.renew_time, record.holder, record.uid, record.duration, record.term,
                  record.acquire_time);
}

enum class Change {
  by_holder,  // a renewal or a release
  takeover,
  foreign,  // no elector writes this, so whoever held the Lease may not know of it
};

// It names a keeper as its holder, but is not what that keeper wrote.
bool is_altered(const LeaseRecord& record) {
  const auto written = record.annotation_value(annotation::written_as);
  return held_by_leasekeeper(record) && written.starts_with(std::to_string(record.term) + ":") &&
         written != fingerprint(record.term, record.uid, record.duration) &&
         written != fingerprint(record.term, "", record.duration);
}

bool is_release(const LeaseRecord& before, const LeaseRecord& after) {
  if (after.duration != released_duration) return false;
  // A keeper's own release removes `reported_by`, so with none the holder itself released. One that is left
  // over from an earlier keeper is harmless too. But if it names the last holder, or one that we may have
  // missed, then client-go has released over that keeper, as 1.34 does on losing its Lease.
  const auto keeper = after.annotation_value(annotation::reported_by);
  return keeper.empty() || (keeper != before.holder && after.term == before.term);
}

// The relay empties this annotation in a release or a hand-over that the holder wrote itself.
bool is_holders_choice(const LeaseRecord& before, const LeaseRecord& after) {
  return held_by_leasekeeper(before) && after.annotations.contains(annotation::reported_by) &&
         after.annotation_value(annotation::reported_by).empty();
}

Change classify(const std::optional<LeaseRecord>& before, const std::optional<LeaseRecord>& after) {
  if (!after && before && holder_deletes(*before)) return Change::by_holder;
  if (!after || is_altered(*after)) return Change::foreign;
  if (!before) return Change::takeover;
  if (after->uid != before->uid || after->term < before->term) return Change::foreign;
  if (is_holders_choice(*before, *after)) return Change::by_holder;
  if (after->holder.empty()) return is_release(*before, *after) ? Change::by_holder : Change::foreign;
  if (after->term > before->term) {
    return after->renew_time != before->renew_time ? Change::takeover : Change::foreign;
  }
  // Both times are from the holder's clock, and the API server writes them in UTC at a fixed width.
  const bool renewed = after->holder == before->holder && after->renew_time > before->renew_time;
  return renewed ? Change::by_holder : Change::foreign;
}

}  // namespace

LeaseView::Freshness LeaseView::learn(const Step& step, const LeaseReply& reply, CallId read_id) {
  return learn(step, reply.record, reply.record ? reply.record->version : 0, read_id);
}

LeaseView::Freshness LeaseView::learn(const Step& step, std::optional<LeaseRecord> record,
                                      std::uint64_t version, CallId read_id) {
  // A read that was sent after the newest record arrived cannot be older than it, whatever its version says.
  const bool linearizable = read_id > last_call_before_newest_;
  if (!linearizable && version <= newest_version_) return Freshness::stale;

  const bool restored = record && version < newest_version_;
  const bool changed = record && record_ ? spec(*record) != spec(*record_) : record || record_;
  if (changed || restored) {
    // Whoever held the Lease may still run under the record that this one replaces.
    const Duration last_duration = held() ? std::min(duration(), timings_.longest_usual_wait()) : 0s;
    switch (restored ? Change::foreign : classify(record_, record)) {
      case Change::by_holder: forget_previous_holder(); break;
      case Change::takeover:
        // It never cuts the wait short, since an edit can look like a takeover.
        previous_holder_until_ = std::max(previous_holder_until_, changed_at_ + last_duration);
        break;
      case Change::foreign:
        // It may also have stretched the Lease since we last saw it.
        previous_holder_until_ = step.now + std::max({timings_.max_lease_duration, last_duration,
                                                      longest_stretch(record_), longest_stretch(record)});
        break;
    }
  }

  has_changed_ |= known_ && (changed || restored);
  if (changed || restored) changed_at_ = step.now;
  if (changed || (record && version != newest_version_)) last_call_before_newest_ = step.last_call;
  if (version != 0) newest_version_ = version;
  if (record) next_term_ = record->term == std::numeric_limits<std::int32_t>::max() ? 0 : record->term + 1;
  record_ = std::move(record);
  known_ = true;
  return restored ? Freshness::restored : Freshness::current;
}

// How far the keeper that holds this record may stretch it. One that does not say is taken to go as far as is
// usual.
Duration LeaseView::longest_stretch(const std::optional<LeaseRecord>& record) const {
  if (!record || !held_by_leasekeeper(*record)) return 0s;
  const Duration usual = usual_stretch * timings_.lease_duration;
  const auto its = recorded_timings(*record);
  return its ? std::min(its->max_lease_duration, 2 * usual) : usual;
}

Duration LeaseView::duration() const {
  return record_ && record_->duration > 0s ? record_->duration : timings_.lease_duration;
}

}  // namespace leasekeeper
