// The process has logged a line that its owner says means stuck.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

class MatchedLine final : public Detector {
 public:
  using Detector::Detector;

  std::optional<Finding> advance(Step& /*step*/) override {
    const auto& report = seen_.context.shim.report();
    if (!report.matched_line) return std::nullopt;
    return Finding{.urgency = Urgency::when_api_works,
                   .subject = "--restart-on-log",
                   .since = report.started_at,
                   .evidence = "--restart-on-log matched: " + *report.matched_line};
  }
};

}  // namespace

DetectorPointer detect_matched_line(Observations& seen) { return std::make_unique<MatchedLine>(seen); }

}  // namespace leasekeeper
