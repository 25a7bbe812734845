// With no relay to see the controller's watches, an outage of over --max-outage is taken to have spoilt them.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

class LongOutage final : public Detector {
 public:
  using Detector::Detector;

  std::optional<Finding> advance(Step& /*step*/) override {
    // The restart that another replica made may have caused the outage.
    if (finding_ && seen_.context.turn.explains(finding_->since)) finding_.reset();
    const auto& outage = pressure_.last_outage();
    const auto& report = seen_.context.shim.report();
    const auto limit = settings_.guard.max_outage;
    if (finding_ || !outage || outage->ended <= judged_until_ || limit == 0s) return finding_;

    // A process that started after the outage began has no caches from before it. Where it is not known which
    // came first, one that replaced another is spared: that restart may have caused the outage.
    judged_until_ = outage->ended;
    const Time suspect_before = report.reason == StartReason::elected ? outage->began : outage->last_heard;
    if (outage->ended - outage->began <= limit || report.started_at >= suspect_before) return std::nullopt;
    return finding_ = {.urgency = Urgency::when_api_works,
                       .subject = "--max-outage",
                       .since = outage->began,
                       .evidence = "the API server was away for " +
                                   format_duration(outage->ended - outage->began) +
                                   ", longer than --max-outage, so the controller's caches are suspect",
                       .reason = StartReason::outage};
  }

 private:
  std::optional<Finding> finding_;
  Time judged_until_ = long_ago;
};

}  // namespace

DetectorPointer detect_long_outage(Observations& seen) { return std::make_unique<LongOutage>(seen); }

}  // namespace leasekeeper
