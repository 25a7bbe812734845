#include "core/restarts/turn_store.h"

#include <limits>

#include "core/safety/lease_view.h"

namespace leasekeeper {
namespace {

class InOwnLease final : public TurnStore {
 public:
  explicit InOwnLease(const Settings& settings) : settings_(settings) {}

  bool has_own_lease() const override { return true; }
  Duration spread() const override { return 2 * settings_.timings.lease_duration; }

  // It is written up front, since the restart may take the API server away.
  Duration length() const override {
    return std::chrono::ceil<std::chrono::seconds>(settings_.drain(true) + settings_.guard.stop_timeout +
                                                   settings_.checks.start_timeout +
                                                   2 * settings_.timings.retry_period);
  }

  Claim read(const Step& step, const LeaseRecord& record) const override {
    const bool is_held = !record.holder.empty();
    const Duration length = is_held ? std::min(record.duration, longest_duration) : 0s;
    return {is_held ? record.acquire_time + " " + record.holder : "", record.renew_time, length,
            step.calendar.parse(record.acquire_time).value_or(never),
            step.calendar.parse(record.renew_time).value_or(long_ago) + length};
  }

  LeaseWrite write(const Step& step, const std::optional<LeaseRecord>& base,
                   const std::string& claim) const override {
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

 private:
  const Settings& settings_;
};

class InAnnotation final : public TurnStore {
 public:
  explicit InAnnotation(const Settings& settings) : settings_(settings) {}

  bool has_own_lease() const override { return false; }
  Duration spread() const override { return settings_.stuck_after; }

  // With the kubelet's part in the restart.
  Duration length() const override {
    return settings_.drain(true) + settings_.guard.stop_timeout + 2 * settings_.checks.start_timeout;
  }

  Claim read(const Step& /*step*/, const LeaseRecord& record) const override {
    return {.name = std::string(record.annotation_value(annotation::restarting)), .length = length()};
  }

  LeaseWrite write(const Step& /*step*/, const std::optional<LeaseRecord>& base,
                   const std::string& claim) const override {
    auto annotations = base->annotations;
    annotations[annotation::restarting] = claim;
    if (claim.empty()) annotations.erase(annotation::restarting);
    return with_annotations(*base, std::move(annotations));
  }

 private:
  const Settings& settings_;
};

}  // namespace

std::unique_ptr<TurnStore> TurnStore::of(const Settings& settings) {
  if (settings.policy().rolling_restarts) return std::make_unique<InOwnLease>(settings);
  return std::make_unique<InAnnotation>(settings);
}

}  // namespace leasekeeper
