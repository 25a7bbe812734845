#include "core/restarts/checks.h"

#include <utility>

namespace leasekeeper {
namespace {

// Until a probe first passes it runs this often, so that a start is not slowed by --probe-interval.
constexpr Duration eager_interval = 250ms;

}  // namespace

void Checks::advance(Step& step, const Report& report, bool sheds_load) {
  const bool running = report.state == ControllerState::running;
  stands_by_ = settings_.policy().answers_election && !report.term;
  if (running != running_ || report.process != findings_.process) {
    for (auto* poll : {&findings_.startup, &findings_.health, &findings_.ready, &findings_.metrics,
                       &findings_.own_lease}) {
      step.cancel(poll->call);
      poll->sent = long_ago;
    }
    const bool same_process = report.process == findings_.process && report.alive();
    if (!same_process) findings_ = {.process = report.process};
    running_ = running;
    // These pauses come too often for any check to run its course in between, so they only stop the clock.
    const auto shed_since = std::exchange(shedding_since_, std::nullopt);
    if (same_process && report.state == ControllerState::paused && sheds_load) {
      shedding_since_ = step.now;
    } else if (same_process && shed_since) {
      since_ += step.now - std::max(*shed_since, since_);
    } else {
      reset_findings(step);
    }
  }

  const bool outage = pressure_.level() == PressureLevel::unreachable;
  const bool outage_ended = pressure_.last_outage() && pressure_.last_outage()->ended > since_;
  if (outage_ended || (outage && outage_excuses(step.now))) reset_findings(step);

  const auto& wanted = settings_.checks;
  if (report.state == ControllerState::starting && wanted.start_timeout > 0s && !outage &&
      step.due_or_wake(since_ + wanted.start_timeout)) {
    findings_.overdue =
        "--before-start did not end within the start timeout of " + format_duration(wanted.start_timeout);
  }
  if (!running) return;

  // Where we cannot write a Lease, or only slowly, neither can the controller.
  auto& quiet_since = findings_.own_lease_quiet_since;
  quiet_since = pressure_.level() == PressureLevel::healthy
                    ? std::max(quiet_since, pressure_.calls().write_failed_at())
                    : step.now;

  const bool starting = step.now < since_ + wanted.start_timeout;
  if (awaits_startup()) return poll(step, findings_.startup, Probe{.kind = Probe::Kind::startup}, starting);
  if (wanted.health)
    poll(step, findings_.health, Probe{.kind = Probe::Kind::liveness}, starting, wanted.health_timing);
  if (wanted.ready)
    poll(step, findings_.ready, Probe{.kind = Probe::Kind::readiness}, starting, wanted.ready_timing);
  if (wanted.metrics) poll(step, findings_.metrics, Probe{.kind = Probe::Kind::metrics}, false);
  if (wanted.own_lease && !outage && step.due_or_wake(pressure_.calls().retry_after())) {
    poll(step, findings_.own_lease, Call{.target = Target::own_lease}, false);
  }
}

void Checks::poll(Step& step, Poll& poll, auto request, bool eager, const ProbeTiming& timing) const {
  const auto usual = timing.period.value_or(settings_.probe_interval);
  const auto interval = eager && !poll.has_passed ? std::min(usual, eager_interval) : usual;
  if (poll.call != 0 || !step.due_or_wake(poll.sent + interval)) return;
  poll.sent = step.now;
  request.timeout = timing.timeout.value_or(std::clamp<Duration>(usual, 1s, 10s));
  poll.call = step.send(request);
}

void Checks::reset_findings(Step& step) {
  since_ = findings_.own_lease_quiet_since = step.now;
  findings_.health.failures = 0;
  findings_.unhealthy = findings_.overdue = findings_.leaderless = std::nullopt;
}

// The keeper cannot tell an outage from a fault of its own, such as a wrong address or an expired CA. The
// kubelet would have restarted the controller in either case, so the excuse runs out. A keeper that has never
// reached the API server has none.
bool Checks::outage_excuses(Time now) const {
  const auto max_outage = settings_.guard.max_outage;
  const Duration longest = max_outage > 0s ? max_outage : GuardSettings().max_outage;
  return !pressure_.api_works(now) && now < pressure_.calls().last_answer() + longest;
}

bool Checks::unhealthy_past_outage(Time now) const {
  return findings_.unhealthy && !pressure_.api_works(now) && !outage_excuses(now);
}

bool Checks::Poll::finish(CallId id, bool passed) {
  if (call != id) return false;
  call = 0;
  failures = passed ? 0 : failures + 1;
  return true;
}

void Checks::on_result(Step& step, const ProbeResult& result) {
  const bool passed = !result.error;
  if (findings_.startup.finish(result.id, passed)) {
    on_startup(step, result);
  } else if (findings_.health.finish(result.id, passed)) {
    on_health(step, result);
  } else if (findings_.ready.finish(result.id, passed)) {
    findings_.ready.has_passed |= passed;
  } else if (findings_.metrics.finish(result.id, passed)) {
    if (passed) on_metrics(step, result.metrics);
    if (findings_.metrics.failures == probe_failure_threshold) {
      report_failure_once(step, metrics_failure_reported_, "--metrics-url cannot be read: " + *result.error);
    }
  }
}

void Checks::on_answer(Step& step, const Answer& answer) {
  const auto& reply = answer.reply;
  if (!findings_.own_lease.finish(answer.id, reply.record.has_value())) return;
  if (reply.record) on_own_lease(*reply.record, step.now);
  const bool lasting = is_refusal(reply.outcome) || reply.outcome == Outcome::not_found;
  if (lasting && findings_.own_lease.failures >= probe_failure_threshold) {
    report_failure_once(step, own_lease_failure_reported_, "--watch-lease cannot be read: " + reply.error);
  }
}

void Checks::on_startup(const Step& step, const ProbeResult& result) {
  findings_.startup.has_passed = !result.error;
  findings_.unhealthy.reset();
  if (!result.error || outage_excuses(step.now) || step.now - since_ < settings_.checks.start_timeout) return;
  findings_.unhealthy = "--startup-url did not pass within the start timeout of " +
                        format_duration(settings_.checks.start_timeout) + ": " + *result.error;
}

void Checks::on_health(const Step& step, const ProbeResult& result) {
  auto& health = findings_.health;
  health.has_passed |= !result.error;
  if (outage_excuses(step.now)) health.failures = 0;

  findings_.unhealthy.reset();
  const int threshold = settings_.checks.health_timing.failures;
  if (health.failures < threshold) return;
  if (health.has_passed) {
    findings_.unhealthy = "--health-url failed " + (threshold == 3 ? "three" : std::to_string(threshold)) +
                          " times in a row: " + *result.error;
  } else if (step.now - since_ >= settings_.checks.start_timeout) {
    findings_.unhealthy = "--health-url did not pass within the start timeout of " +
                          format_duration(settings_.checks.start_timeout) + ": " + *result.error;
  }
}

void Checks::on_metrics(Step& step, const ControllerMetrics& metrics) {
  const bool proxied = settings_.policy().answers_election;  // The relay sees its election and its 429s.
  findings_.campaigns = metrics.campaigns && !proxied;
  const bool lacks_queues =
      !metrics.has_work_queues && !stands_by_ && settings_.checks.max_reconcile_time > 0s;
  if (lacks_queues && ++findings_.pages_without_queues == probe_failure_threshold) {
    report_failure_once(
        step, missing_metric_reported_,
        "--metrics-url has no workqueue_longest_running_processor_seconds, so a work item that "
        "hangs cannot be seen: give another page, or --max-reconcile-time=0");
  }

  if (const auto before = std::exchange(findings_.throttled_total, metrics.throttled_requests);
      before && !proxied) {
    const double more = std::max(metrics.throttled_requests - *before, 0.0);
    throttled_requests_ += more;
    pressure_.on_controller_sample(step.now, more > 0);
  }

  findings_.work_done_until = step.now - metrics.longest_work_item;
  // The controller's own stopwatch ran on through any pause or outage.
  const auto running_for = std::min(metrics.longest_work_item, step.now - since_);
  const auto limit = settings_.checks.max_reconcile_time;
  findings_.overdue.reset();
  if (limit > 0s && running_for > limit && pressure_.level() != PressureLevel::unreachable) {
    findings_.overdue = "a work item has run for " + format_duration(metrics.longest_work_item) +
                        ", and --max-reconcile-time is " + format_duration(limit);
  }
}

void Checks::on_own_lease(const LeaseRecord& record, Time now) {
  const auto before = std::exchange(findings_.own_lease_renewal, record.renew_time);
  if (before != record.renew_time) {
    findings_.own_lease_quiet_since = now;
    findings_.own_lease.has_passed |= before && !record.holder.empty();
  }
  // A released Lease lasts one second, which says nothing of how often its holders renew.
  if (!record.holder.empty()) findings_.own_lease_duration = record.duration;
  if (findings_.own_lease_duration == 0s) findings_.own_lease_duration = settings_.timings.lease_duration;

  const auto quiet_for = findings_.own_lease.sent - findings_.own_lease_quiet_since;
  const bool starting = !findings_.own_lease.has_passed && now - since_ < settings_.checks.start_timeout;
  findings_.leaderless.reset();
  if (!starting && quiet_for / 2 > findings_.own_lease_duration) {
    findings_.leaderless =
        "nobody has renewed the Lease named by --watch-lease for " + format_duration(quiet_for);
  }
}

void Checks::report_failure_once(Step& step, bool& reported, const std::string& message) {
  if (!std::exchange(reported, true)) step.decide(Decision::Kind::misconfigured, message);
}

std::optional<std::string> Checks::why_stuck() const {
  if (findings_.unhealthy) return findings_.unhealthy;
  return findings_.overdue ? findings_.overdue : findings_.leaderless;
}

bool Checks::ready() const {
  if (!running_ || awaits_startup()) return false;
  if (!settings_.checks.ready && !settings_.checks.health) return true;
  const auto& poll = settings_.checks.ready ? findings_.ready : findings_.health;
  const auto& timing =
      settings_.checks.ready ? settings_.checks.ready_timing : settings_.checks.health_timing;
  return poll.has_passed && poll.failures < timing.failures;
}

Time Checks::healthy_run_at() const {
  const auto& wanted = settings_.checks;
  const bool failing = wanted.health && (!findings_.health.has_passed || findings_.health.failures > 0);
  if (!running_ || failing || awaits_startup() || why_stuck()) return never;

  Duration slowest_check{};
  if (wanted.metrics) slowest_check = wanted.max_reconcile_time;
  if (wanted.own_lease) {
    slowest_check = std::max(
        {slowest_check, wanted.start_timeout, 2 * std::min(findings_.own_lease_duration, longest_duration)});
  }
  if (slowest_check > 0s) slowest_check += probe_failure_threshold * settings_.probe_interval;
  const Time time = since_ + std::max(4 * settings_.timings.lease_duration, slowest_check);
  // A work item that began before then may be the one that never ends.
  const bool sees_work = wanted.metrics && findings_.metrics.failures < probe_failure_threshold;
  return sees_work && findings_.work_done_until < time ? never : time;
}

}  // namespace leasekeeper
