#pragma once

#include <utility>

#include "core/findings/poll.h"

namespace leasekeeper {

// Whether anybody renews a Lease, by the keeper's own reads of it.
struct Renewals {
  // False if that is not its answer.
  bool on_answer(Time now, const Answer& answer) {
    const auto& record = answer.reply.record;
    if (!poll.finish(answer.id, record.has_value())) return false;
    if (!record) return true;
    read_at = poll.sent;
    if (const auto before = std::exchange(renew_time, record->renew_time); before != record->renew_time) {
      quiet_since = now;
      were_seen |= before && !record->holder.empty();
    }
    // A released Lease lasts one second, which says nothing of how often its holders renew.
    if (!record->holder.empty()) duration = std::min(record->duration, longest_duration);
    return true;
  }

  Duration quiet_for() const { return renew_time ? read_at - quiet_since : 0s; }

  Poll poll;
  std::optional<std::string> renew_time;
  Time read_at = long_ago;
  Time quiet_since = long_ago;
  Duration duration{};  // zero: not known
  bool were_seen = false;
};

}  // namespace leasekeeper
