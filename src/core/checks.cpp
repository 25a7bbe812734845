#include "core/checks.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr int failures_that_count = 3;

// Until a probe first passes it runs this often, so that a start is not slowed by --probe-interval.
constexpr Duration eager_interval = 250ms;

}  // namespace

void Checks::advance(Step& step, const Report& report) {
  const bool running = report.state == ControllerState::running;
  if (running != running_ || report.process != findings_.process) {
    for (auto* poll : {&findings_.health, &findings_.ready, &findings_.metrics, &findings_.own_lease}) {
      step.cancel(poll->call);
      poll->sent = long_ago;
    }
    if (report.process != findings_.process || !report.alive()) findings_ = {.process = report.process};
    running_ = running;
    start_afresh(step);
  }

  const bool outage = pressure_.level() == PressureLevel::unreachable;
  if (outage || (pressure_.last_outage() && pressure_.last_outage()->ended > since_)) start_afresh(step);

  const auto& wanted = settings_.checks;
  if (report.state == ControllerState::starting && wanted.start_timeout > 0s &&
      step.due(since_ + wanted.start_timeout)) {
    findings_.overdue =
        "--before-start did not end within the start timeout of " + format_duration(wanted.start_timeout);
  }
  if (!running) return;

  // Where we cannot write a Lease, or only slowly, neither can the controller.
  auto& quiet_since = findings_.own_lease_quiet_since;
  quiet_since = pressure_.level() == PressureLevel::healthy
                    ? std::max(quiet_since, contact_.write_failed_at())
                    : step.now;

  const bool starting = step.now < since_ + wanted.start_timeout;
  if (wanted.health) poll(step, findings_.health, Target::health, starting);
  if (wanted.ready) poll(step, findings_.ready, Target::ready, starting);
  if (wanted.metrics) poll(step, findings_.metrics, Target::metrics, false);
  if (wanted.own_lease && !outage && step.due(contact_.retry_after())) {
    poll(step, findings_.own_lease, Target::own_lease, false);
  }
}

void Checks::poll(Step& step, Poll& poll, Target target, bool eager) const {
  const auto usual = settings_.probe_interval;
  const auto interval = eager && !poll.has_passed ? std::min(usual, eager_interval) : usual;
  if (poll.call != 0 || !step.due(poll.sent + interval)) return;
  poll.sent = step.now;
  poll.call = step.send(Call{.target = target, .timeout = std::clamp<Duration>(usual, 1s, 10s)});
}

void Checks::start_afresh(Step& step) {
  since_ = findings_.own_lease_quiet_since = step.now;
  findings_.health.failures = 0;
  findings_.unhealthy = findings_.overdue = findings_.leaderless = std::nullopt;
}

void Checks::on_answer(Step& step, const Answer& answer) {
  const auto& reply = answer.reply;
  const bool passed = reply.outcome == Outcome::ok;
  const auto answers = [&](Poll& poll) {
    if (poll.call != answer.id) return false;
    poll.call = 0;
    poll.failures = passed ? 0 : poll.failures + 1;
    return true;
  };

  if (answers(findings_.health)) {
    on_health(step, reply);
  } else if (answers(findings_.ready)) {
    findings_.ready.has_passed |= passed;
  } else if (answers(findings_.metrics)) {
    if (passed) on_metrics(step, answer.metrics);
    if (findings_.metrics.failures == failures_that_count) {
      complain_once(step, complained_of_metrics_, "--metrics-url cannot be read: " + reply.error);
    }
  } else if (answers(findings_.own_lease)) {
    if (passed) on_own_lease(*reply.record, step.now);
    const bool lasting = reply.outcome == Outcome::denied || reply.outcome == Outcome::not_found;
    if (lasting && findings_.own_lease.failures >= failures_that_count) {
      complain_once(step, complained_of_own_lease_, "--watch-lease cannot be read: " + reply.error);
    }
  }
}

void Checks::on_health(const Step& step, const LeaseReply& reply) {
  auto& health = findings_.health;
  health.has_passed |= reply.outcome == Outcome::ok;
  if (contact_.in_doubt(step.now)) health.failures = 0;

  findings_.unhealthy.reset();
  if (health.failures < failures_that_count) return;
  if (health.has_passed) {
    findings_.unhealthy = "--health-url failed three times in a row: " + reply.error;
  } else if (step.now - since_ >= settings_.checks.start_timeout) {
    findings_.unhealthy = "--health-url did not pass within the start timeout of " +
                          format_duration(settings_.checks.start_timeout) + ": " + reply.error;
  }
}

void Checks::on_metrics(const Step& step, const ControllerMetrics& metrics) {
  if (const auto before = std::exchange(findings_.throttled_total, metrics.throttled_requests)) {
    const double more = std::max(metrics.throttled_requests - *before, 0.0);
    throttled_requests_ += more;
    pressure_.on_controller_sample(step.now, more > 0);
  }

  // The controller's own stopwatch ran on through any pause or outage.
  const auto running_for = std::min(metrics.longest_work_item, step.now - since_);
  const auto limit = settings_.checks.max_reconcile_time;
  findings_.overdue.reset();
  if (limit > 0s && running_for > limit) {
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

void Checks::complain_once(Step& step, bool& complained, const std::string& message) {
  if (!std::exchange(complained, true)) step.decide(Decision::Kind::misconfigured, message);
}

std::optional<std::string> Checks::why_stuck() const {
  if (findings_.unhealthy) return findings_.unhealthy;
  return findings_.overdue ? findings_.overdue : findings_.leaderless;
}

bool Checks::ready() const {
  if (!running_) return false;
  if (!settings_.checks.ready && !settings_.checks.health) return true;
  const auto& poll = settings_.checks.ready ? findings_.ready : findings_.health;
  return poll.has_passed && poll.failures < failures_that_count;
}

Time Checks::proven_at() const {
  const auto& wanted = settings_.checks;
  const bool failing = wanted.health && (!findings_.health.has_passed || findings_.health.failures > 0);
  if (!running_ || failing || why_stuck()) return never;

  Duration slowest_check{};
  if (wanted.metrics) slowest_check = wanted.max_reconcile_time;
  if (wanted.own_lease) {
    slowest_check = std::max(
        {slowest_check, wanted.start_timeout, 2 * std::min(findings_.own_lease_duration, longest_duration)});
  }
  if (slowest_check > 0s) slowest_check += failures_that_count * settings_.probe_interval;
  return since_ + std::max(4 * settings_.timings.lease_duration, slowest_check);
}

}  // namespace leasekeeper
