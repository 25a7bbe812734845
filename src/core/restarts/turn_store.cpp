#include "core/restarts/turn_store.h"

#include <limits>

#include "core/safety/lease_view.h"

namespace leasekeeper {

Duration TurnStore::length() const {
  const Duration restart =
      settings_.drain(true) + settings_.guard.stop_timeout + settings_.checks.start_timeout;
  // With the kubelet's part in the restart.
  if (!has_own_lease()) return restart + settings_.checks.start_timeout;
  // It is written up front, since the restart may take the API server away.
  return std::chrono::ceil<std::chrono::seconds>(restart + 2 * settings_.timings.retry_period);
}

Duration TurnStore::spread() const {
  return has_own_lease() ? 2 * settings_.timings.lease_duration : settings_.stuck_after;
}

TurnStore::Claim TurnStore::read(const Step& step, const LeaseRecord& record) const {
  if (!has_own_lease())
    return {.name = std::string(record.annotation_value(annotation::restarting)), .length = length()};

  const bool is_held = !record.holder.empty();
  const Duration length = is_held ? std::min(record.duration, longest_duration) : 0s;
  return {is_held ? record.acquire_time + " " + record.holder : "", record.renew_time, length,
          step.calendar.parse(record.acquire_time).value_or(never),
          step.calendar.parse(record.renew_time).value_or(long_ago) + length};
}

LeaseWrite TurnStore::write(const Step& step, const std::optional<LeaseRecord>& base,
                            const std::string& claim) const {
  if (!has_own_lease()) {
    auto annotations = base->annotations;
    annotations[annotation::restarting] = claim;
    if (claim.empty()) annotations.erase(annotation::restarting);
    return with_annotations(*base, std::move(annotations));
  }

  const auto space = claim.find(' ');
  const bool is_new = base && !claim.empty() && read(step, *base).name != claim;
  return {.base = base,
          .holder = claim.empty() ? "" : claim.substr(space + 1),
          .duration = claim.empty() ? released_duration : length(),
          .term = !base ? 0 : base->term % std::numeric_limits<std::int32_t>::max() + (is_new ? 1 : 0),
          .renew_time = step.calendar.format(step.now),
          .acquire_time = claim.empty() ? base->acquire_time : claim.substr(0, space),
          .annotations = base ? base->annotations : Annotations{}};
}

}  // namespace leasekeeper
