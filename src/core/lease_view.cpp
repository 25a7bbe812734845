#include "core/lease_view.h"

#include <limits>
#include <tuple>

namespace leasekeeper {
namespace {

// Annotations and labels are left out: changing them renews nothing.
auto spec(const LeaseRecord& record) {
  return std::tie(record.renew_time, record.holder, record.uid, record.duration, record.term,
                  record.acquire_time);
}

// The Lease lost its holder by some way other than a release, so that holder may still be running.
bool vacated(const LeaseRecord& before, const std::optional<LeaseRecord>& after) {
  if (!after) return true;
  if (!after->holder.empty()) return false;
  if (after->uid != before.uid || after->duration != released_duration) return true;

  // client-go 1.34, on losing its Lease, may release its successor's. A keeper's own release takes its name
  // off.
  const auto keeper = after->annotation_value(annotation::reported_by);
  return !keeper.empty() && (keeper == before.holder || after->term != before.term);
}

}  // namespace

LeaseView::News LeaseView::learn(const Step& step, const LeaseReply& reply, CallId read) {
  return learn(step, reply.record, reply.record ? reply.record->version : 0, read);
}

LeaseView::News LeaseView::learn(const Step& step, std::optional<LeaseRecord> record, std::uint64_t version,
                                 CallId read) {
  // A read that was sent after the newest record arrived cannot be older than it, whatever its version says.
  const bool believed = read > last_call_before_newest_;
  if (!believed && version <= newest_version_) return News::old;

  const bool rewound = record && version < newest_version_;
  const bool changed = record && record_ ? spec(*record) != spec(*record_) : record || record_;
  if (rewound || (changed && record_ && vacated(*record_, record))) {
    // The holder may have stretched the Lease since we last saw it.
    vacant_until_ = step.now + std::max(timings_.max_lease_duration, duration());
  } else if (changed && record && !record->holder.empty()) {
    end_vacancy();
  }

  if (changed || rewound) changed_at_ = step.now;
  if (changed || (record && version != newest_version_)) last_call_before_newest_ = step.last_call;
  if (version != 0) newest_version_ = version;
  if (record) next_term_ = record->term == std::numeric_limits<std::int32_t>::max() ? 0 : record->term + 1;
  record_ = std::move(record);
  known_ = true;
  return rewound ? News::rewound : News::current;
}

Duration LeaseView::duration() const {
  return record_ && record_->duration > 0s ? record_->duration : timings_.lease_duration;
}

}  // namespace leasekeeper
