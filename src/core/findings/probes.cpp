#include "core/findings/probes.h"

namespace leasekeeper {

void Probes::advance(Step& step) {
  if (context_.stopwatch.has_started_over()) {
    liveness.failures = 0;
    last_failure.reset();
  }
  if (awaits_startup()) return poll(step, startup, Probe::Kind::startup, {});
  if (wanted_.health) poll(step, liveness, Probe::Kind::liveness, wanted_.health_timing);
  if (wanted_.ready) poll(step, readiness, Probe::Kind::readiness, wanted_.ready_timing);
}

// Until a probe first passes it runs often, so that a start is not slowed by --probe-interval.
void Probes::poll(Step& step, Poll& poll, Probe::Kind kind, const ProbeTiming& timing) const {
  const auto usual = timing.period.value_or(context_.settings.probe_interval);
  const bool is_eager = !poll.has_passed && step.now < context_.stopwatch.since() + wanted_.start_timeout;
  poll.advance(step, context_.stopwatch,
               Probe{.kind = kind, .timeout = timing.timeout.value_or(Poll::timeout_for(usual))},
               is_eager ? std::min<Duration>(usual, 250ms) : usual);
}

void Probes::on_result(Time now, const ProbeResult& result) {
  readiness.finish(result.id, !result.error);
  if (!startup.finish(result.id, !result.error) && !liveness.finish(result.id, !result.error)) return;
  last_failure = result.error ? std::optional(Failure{now, *result.error}) : std::nullopt;
  if (!context_.stopwatch.outage_excuses(now)) return;
  liveness.failures = 0;
  last_failure.reset();
}

bool Probes::ready() const {
  if (!context_.stopwatch.is_running() || awaits_startup()) return false;
  if (wanted_.ready) return readiness.has_passed && readiness.failures < wanted_.ready_timing.failures;
  return !wanted_.health || (liveness.has_passed && liveness.failures < wanted_.health_timing.failures);
}

}  // namespace leasekeeper
