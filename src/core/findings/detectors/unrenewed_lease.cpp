// Nobody renews the controller's own Lease, which --watch-lease names.
#include "core/findings/detector.h"
#include "core/findings/renewals.h"

namespace leasekeeper {
namespace {

class UnrenewedLease final : public Detector {
 public:
  using Detector::Detector;

  void on(Step& step, const Event& event) override {
    const auto* answer = std::get_if<Answer>(&event);
    if (answer == nullptr || !renewals_.on_answer(step.now, *answer)) return;
    const auto& reply = answer->reply;
    const bool lasts = is_refusal(reply.outcome) || reply.outcome == Outcome::not_found;
    if (lasts && renewals_.poll.failures >= probe_failure_threshold)
      seen_.context.complain(step, "watch-lease", "--watch-lease cannot be read: " + reply.error);
    if (!reply.record) return;

    const bool is_starting =
        !renewals_.were_seen && step.now - stopwatch_.since() < settings_.checks.start_timeout;
    finding_.reset();
    if (is_starting || renewals_.quiet_for() <= 2 * duration()) return;
    finding_ = {.urgency = Urgency::when_api_works,
                .subject = "--watch-lease",
                .since = renewals_.quiet_since,
                .evidence = "nobody has renewed the Lease named by --watch-lease for " +
                            format_duration(renewals_.quiet_for())};
  }

  std::optional<Finding> advance(Step& step) override {
    if (stopwatch_.has_started_over()) finding_.reset();
    // Where we cannot write a Lease, or only slowly, neither can the controller.
    const bool is_calm = pressure_.level() == PressureLevel::healthy && !stopwatch_.has_started_over();
    renewals_.quiet_since =
        is_calm ? std::max(renewals_.quiet_since, pressure_.calls().write_failed_at()) : step.now;
    if (pressure_.level() != PressureLevel::unreachable && !seen_.probes.awaits_startup() &&
        step.due_or_wake(pressure_.calls().retry_after())) {
      const Duration interval = settings_.probe_interval;
      renewals_.poll.advance(step, stopwatch_,
                             Call{.target = Target::own_lease, .timeout = Poll::timeout_for(interval)},
                             interval);
    }
    return finding_;
  }

  Time cleared_at() const override {
    return stopwatch_.since() + std::max(settings_.checks.start_timeout, 2 * renewals_.duration) +
           probe_failure_threshold * settings_.probe_interval;
  }

 private:
  Duration duration() const {
    return renewals_.duration > 0s ? renewals_.duration : settings_.timings.lease_duration;
  }

  Renewals renewals_;
  std::optional<Finding> finding_;
};

}  // namespace

DetectorPointer detect_unrenewed_lease(Observations& seen) { return std::make_unique<UnrenewedLease>(seen); }

}  // namespace leasekeeper
