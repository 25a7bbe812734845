// The process does not start in time, or fails its liveness probe.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

class FailingProbe final : public Detector {
 public:
  using Detector::Detector;

  std::optional<Finding> advance(Step& step) override {
    const Duration timeout = settings_.checks.start_timeout;
    const Time started_by = stopwatch_.since() + timeout;
    const auto late = [&] { return " within the start timeout of " + format_duration(timeout); };
    if (seen_.context.shim.report().state == ControllerState::starting) {
      const bool is_late =
          timeout > 0s && pressure_.level() != PressureLevel::unreachable && step.due_or_wake(started_by);
      return is_late ? found(step, "--before-start", " did not end" + late()) : std::nullopt;
    }

    const auto& probes = seen_.probes;
    const auto& failure = probes.last_failure;
    const int threshold = settings_.checks.health_timing.failures;
    if (!failure || (!probes.awaits_startup() && probes.liveness.failures < threshold)) return std::nullopt;
    if (probes.liveness.has_passed) {
      const auto times = threshold == 3 ? "three" : std::to_string(threshold);
      return found(step, "--health-url", " failed " + times + " times in a row: " + failure->error);
    }
    if (failure->at < started_by) return std::nullopt;
    return found(step, probes.awaits_startup() ? "--startup-url" : "--health-url",
                 " did not pass" + late() + ": " + failure->error);
  }

  Time cleared_at() const override {
    const auto& liveness = seen_.probes.liveness;
    const bool is_failing = settings_.checks.health && (!liveness.has_passed || liveness.failures > 0);
    return is_failing || seen_.probes.awaits_startup() ? never : long_ago;
  }

 private:
  // Once the API server has been away for too long to be the excuse, the kubelet would not have waited
  // either.
  std::optional<Finding> found(const Step& step, const std::string& flag, const std::string& what) const {
    const bool is_inexcusable =
        seen_.probes.last_failure && !pressure_.api_works(step.now) && !stopwatch_.outage_excuses(step.now);
    return Finding{.urgency = is_inexcusable ? Urgency::at_once : Urgency::when_api_works,
                   .subject = flag,
                   .since = stopwatch_.since(),
                   .evidence = flag + what};
  }
};

}  // namespace

DetectorPointer detect_failing_probe(Observations& seen) { return std::make_unique<FailingProbe>(seen); }

}  // namespace leasekeeper
