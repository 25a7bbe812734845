// Nothing at all comes from the elector of a kept Lease, which without leasekeeper would have expired by now.
// An elector that still reads, or that was stopped together with the informers, has its Lease let go instead.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

class SilentElector final : public Detector {
 public:
  using Detector::Detector;

  std::optional<Finding> advance(Step& /*step*/) override {
    if (seen_.elector_silent_since == never) return std::nullopt;
    return Finding{.urgency = Urgency::at_once,
                   .since = seen_.elector_silent_since,
                   .evidence = "nothing has come from the controller's elector for a whole duration"};
  }
};

}  // namespace

DetectorPointer detect_silent_elector(Observations& seen) { return std::make_unique<SilentElector>(seen); }

}  // namespace leasekeeper
