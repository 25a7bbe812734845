// Its renewals failed, nothing has come from its elector since, and nobody else leads. One that resigned, or
// that never renewed what may be a lock, is left alone.
#include "core/findings/detector.h"
#include "core/findings/renewals.h"

namespace leasekeeper {
namespace {

class StoppedCampaigning final : public Detector {
 public:
  using Detector::Detector;

  void on(Step& step, const Event& event) override {
    const auto* answer = std::get_if<Answer>(&event);
    if (answer == nullptr) return;
    for (auto& [lease, renewals] : silent_) {
      // A Lease that was deleted or may not be read elects nobody any more.
      if (renewals.on_answer(step.now, *answer) &&
          (answer->reply.outcome == Outcome::not_found || is_refusal(answer->reply.outcome)))
        seen_.campaigns.forget(lease);
    }
  }

  std::optional<Finding> advance(Step& step) override {
    std::optional<Finding> first;
    auto before = std::exchange(silent_, {});
    for (const auto& [lease, failing] : seen_.campaigns.failing()) {
      const auto& campaign = *failing;
      // A standby reads at least once in a duration.
      if (campaign.renews_every == 0s || campaign.awaits ||
          !stopwatch_.has_run(step, campaign.called, std::max(settings_.stuck_after, campaign.duration)))
        continue;
      auto& renewals = silent_[lease] = std::move(before[lease]);
      renewals.poll.advance(step, stopwatch_, Call{.timeout = 10s, .lease = lease},
                            std::max(settings_.stuck_after / 10, campaign.duration * 11 / 10));
      if (first || renewals.quiet_for() < std::max(renewals.duration, campaign.duration)) continue;
      first = {.subject = lease.text(),
               .since = campaign.called.time,
               .evidence = "its renewals of the Lease " + lease.text() +
                           " failed, it has not campaigned for " +
                           format_since(campaign.called.time, step.now) + ", and nobody else leads"};
    }
    return first;
  }

 private:
  std::map<LeaseName, Renewals> silent_;
};

}  // namespace

DetectorPointer detect_stopped_campaigning(Observations& seen) {
  return std::make_unique<StoppedCampaigning>(seen);
}

}  // namespace leasekeeper
