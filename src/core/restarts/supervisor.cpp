#include "core/restarts/supervisor.h"

#include <utility>

#include "core/reporting/transitions.h"

namespace leasekeeper {
namespace {

using Kind = Decision::Kind;
using State = ControllerState;

}  // namespace

// What the shim reports

void Supervisor::on_report(Step& step, const Report& before, const Report& report) {
  report_transition(step, before, state_since_, report, pause_cause_);
  if (report.state != before.state) state_since_ = step.now;
  if (report.process != before.process) {
    restart_.reset();
    held_back_since_.reset();
    // Unless something else ends it, a standby's process ends only by leading and being deposed.
    if (settings_.policy().answers_election) next_reason_ = StartReason::outage;
  }
  const Duration longest_stop = settings_.guard.stop_timeout + settings_.timings.lease_duration;
  gone_by_ = report.state == State::stopping ? std::min(gone_by_, step.now + longest_stop) : never;
  if (report.quitting) quit_ = report.quitting;
  if (report.campaigns) on_controller_campaigns(step);
  if (report.state == State::stopped && (before.alive() || report.process != before.process))
    on_ended(step, report);
}

void Supervisor::on_controller_campaigns(Step& step) {
  // An always-on keeper can do without its Lease.
  if (!settings_.policy().only_leader_runs) return leave_lease_alone();
  if (quit_) return;
  step.decide(
      Kind::misconfigured,
      "the controller is campaigning for the Lease that leasekeeper holds for it, and would wait for ever: "
      "turn its own election off (often --leader-elect=false)");
  quit_ = 1;
}

void Supervisor::on_ended(Step& step, const Report& report) {
  restart_.reset();
  if (quit_) return;
  switch (report.ending) {
    case Ending::exited: return on_exited(step, report);
    case Ending::unrunnable: quit_ = report.exit_status; return;
    case Ending::expired: next_reason_ = StartReason::outage; return;
    case Ending::stopped:
    case Ending::revoked: return;
  }
}

void Supervisor::on_exited(Step& step, const Report& report) {
  if (!restarts_after(settings_.guard.restart, report.exit_status)) {
    quit_ = report.exit_status;
    return;
  }
  next_reason_ = StartReason::crashed;
  fail(step, report.exit_status);
  start_at_ = step.now + budget_.back_off();
}

// The next shim is a new container, with a process count of its own.
void Supervisor::on_shim_lost() {
  restart_.reset();
  quit_.reset();
  gone_by_ = never;
  next_reason_ = StartReason::elected;
}

void Supervisor::on_stopped_renewing(Step& step) {
  step.decide(Kind::stuck, "nothing has come from the controller's elector for a whole duration");
  restart_ =
      Restart{.reason = StartReason::stuck, .since = step.now, .drained_at = step.now, .stopping = true};
  next_reason_ = StartReason::stuck;
  fail(step, 1);
}

void Supervisor::fail(Step& step, int exit_status) {
  const bool api_works = pressure_.api_works(step.now);
  if (!budget_.on_failure(step, api_works)) yield();
  // The kubelet then counts the restarts and backs off, which is what a cluster's usual alerts look for.
  if (settings_.exit_on_crash_loop && api_works && budget_.in_crash_loop(step.now)) quit_ = exit_status;
}

bool Supervisor::waits_for_stalled_lock(Time now) const {
  return restart_ && restart_->cleared && !draining() && lock_.stalled(now);
}

RestartTurn::Need Supervisor::need_for_turn() const {
  using Need = RestartTurn::Need;
  if (restart_ && restart_->for_verdict && !restart_->stopping)
    return restart_->cleared ? Need::take : Need::none;
  return awaits_ready_ ? Need::keep : Need::none;
}

// What people ask for

void Supervisor::request_restart(Time now) {
  if (!draining()) restart_ = Restart{StartReason::requested, "a restart was requested", now};
}

void Supervisor::step_down(Step& step) {
  step.decide(Kind::yielded, "a step-down was requested; other replicas go first for " +
                                 format_duration(2 * settings_.timings.retry_period));
  yielding_ = stepping_down_ = true;
  if (settings_.policy().answers_election) next_reason_ = StartReason::requested;
}

void Supervisor::shut_down() { shutting_down_ = true; }

// Decisions

void Supervisor::advance(Step& step, const Situation& situation, DesiredState& desired) {
  const auto& report = situation.report;
  const Policy policy = settings_.policy();
  // Whether a process, if there is one, is the leader's, which has to stop before the Lease can go.
  const bool as_leader = policy.only_leader_runs || (policy.needs_permit && situation.term);
  if (policy.only_leader_runs && term_ != situation.term) {
    term_ = situation.term;
    restart_.reset();
    held_back_since_.reset();
    start_at_ = long_ago;
  }
  if (policy.only_leader_runs && !term_) next_reason_ = StartReason::elected;

  if (step.due_or_wake(checks_.healthy_run_at())) budget_.on_healthy_run();
  if (checks_.sees_campaign()) on_controller_campaigns(step);
  await_ready(step);
  if (report.alive() && report.state != State::stopping) {
    find_reason_to_restart(step, report);
    if (restart_) carry_out_restart(step, report);
  }
  if (yielding_ && !(as_leader && report.alive())) {
    yielding_ = false;
    campaign_at_ =
        step.now + 2 * (stepping_down_ ? settings_.timings.retry_period : settings_.timings.lease_duration);
  }
  // A step-down has done its job once another replica leads. That one may soon need a successor.
  if (stepping_down_ && !yielding_ && situation.another_leads) campaign_at_ = long_ago;
  if (!yielding_ && step.due_or_wake(campaign_at_) && std::exchange(stepping_down_, false) &&
      !situation.another_leads) {
    step.decide(Kind::waiting, "no other replica has taken the Lease, so this one takes it back");
  }

  const bool may_pause = as_leader && (situation.may_pause || !pause_cause_.empty());
  pause_cause_ = {};
  if (may_pause && situation.pause_requested) {
    pause_cause_ = "requested";
  } else if (may_pause && report.alive() && sheds_load(step)) {
    pause_cause_ = "pressure";
  }

  // A sidecar that is told to go leaves an always-on controller running: it needs no permit.
  const bool must_stop = (as_leader && !campaigns(step.now)) || (restart_ && restart_->stopping);
  desired.quit = !quit_ && shutting_down_ && settings_.form == Form::wrapper ? 0 : quit_;
  desired.want = must_stop ? Want::stop : pause_cause_.empty() ? Want::run : Want::pause;
  desired.reason = next_reason_;
  desired.process = report.process;
  if (report.state == State::stopped && desired.want == Want::run && may_start(step, situation))
    ++desired.process;
}

// The kubelet finds the pod ready later than we do. With --attach it goes by the controller's own probe too.
void Supervisor::await_ready(Step& step) {
  ready_since_ = checks_.ready() && !draining() ? std::min(ready_since_, step.now) : never;
  Duration lag = settings_.form == Form::attach ? settings_.min_ready_time : settings_.drain_time;
  // In proxy mode the kubelet runs the controller's readiness probe, which the keeper seldom knows, so wait
  // longer.
  if (settings_.policy().answers_election) {
    const auto& checks = settings_.checks;
    lag = std::max(settings_.min_ready_time,
                   checks.ready ? 0s : std::min(checks.start_timeout, settings_.stuck_after));
  }
  if (awaits_ready_ && step.due_or_wake(ready_since_ + lag)) awaits_ready_ = false;
}

void Supervisor::find_reason_to_restart(Step& step, const Report& report) {
  // A verdict can be withdrawn until the last moment.
  const bool is_settled = draining() && (restart_->stopping || !restart_->for_verdict);
  if (is_settled || (restart_ && restart_->reason == StartReason::requested)) return;

  auto stuck =
      report.matched_line ? "--restart-on-log matched: " + *report.matched_line : checks_.why_stuck();
  const bool for_verdict = !stuck && verdicts_.calls_for_restart();
  if (for_verdict) stuck = verdicts_.finding()->evidence;
  const bool was_stuck = restart_ && restart_->reason == StartReason::stuck;
  if (stuck && (!was_stuck || restart_->for_verdict != for_verdict)) {
    if (!for_verdict) step.decide(Kind::stuck, *stuck);
    // A restart for an outage is due again if this finding is withdrawn.
    if (restart_) outage_settled_ = long_ago;
    restart_ = Restart{StartReason::stuck, std::move(*stuck), step.now, for_verdict};
  } else if (!stuck && was_stuck) {
    restart_.reset();
  }

  // A process that started after the outage began has no caches from before it. Where it is not known which
  // came first, one that replaced another is spared: that restart may have caused the outage.
  const auto& outage = pressure_.last_outage();
  const auto limit = settings_.guard.max_outage;
  if (restart_ || !settings_.policy().rolling_restarts || !outage || limit == 0s ||
      outage->ended <= outage_settled_)
    return;
  outage_settled_ = outage->ended;
  const Time suspect_before = report.reason == StartReason::elected ? outage->began : outage->last_heard;
  if (outage->ended - outage->began > limit && report.started_at < suspect_before) {
    restart_ = Restart{StartReason::outage,
                       "the API server was away for " + format_duration(outage->ended - outage->began) +
                           ", longer than --max-outage, so the controller's caches are suspect",
                       outage->began};
  }
}

void Supervisor::carry_out_restart(Step& step, const Report& report) {
  auto& restart = *restart_;
  if (restart.stopping) return;
  if (settings_.observe_only) {
    if (!std::exchange(restart.cleared, true))
      step.decide(Kind::observed, "would have restarted the controller: " + restart.why);
    return;
  }

  // A new process could not start without the API server. The controller may have noticed an outage before
  // we did, so only an answer from after the finding counts. A verdict has allowed for that.
  const bool cannot_wait = checks_.unhealthy_past_outage(step.now);
  restart.cleared =
      cannot_wait || (pressure_.api_works(step.now) &&
                      (restart.for_verdict || pressure_.calls().last_answer() >= restart.since));
  if (restart.reason == StartReason::outage) restart.cleared &= pressure_.level() == PressureLevel::healthy;
  if (restart.reason == StartReason::stuck) {
    restart.cleared &=
        report.state != State::paused && step.due_or_wake(report.started_at + budget_.back_off());
  }
  if (restart.reason == StartReason::outage && lock_.explains(restart.since)) return restart_.reset();

  // Behind a replica that never becomes ready, one that still serves is best left alone. One that is stuck
  // has nothing to lose.
  const bool skips_lock = cannot_wait || (restart.reason != StartReason::outage && lock_.stalled(step.now));
  const bool waits_for_lock =
      restart.for_verdict ? !turn_.ours(step.now)
                          : settings_.policy().rolling_restarts && !lock_.ours(step.now) && !skips_lock;
  if (!restart.cleared || waits_for_lock) {
    restart.drained_at.reset();
    return;
  }

  if (!restart.drained_at)
    restart.drained_at = step.now + (restart.for_verdict ? settings_.turn_drain_time : settings_.drain_time);
  if (!step.due_or_wake(*restart.drained_at)) return;

  step.decide(Kind::stopping, "restarting the controller: " + restart.why);
  restart.stopping = awaits_ready_ = true;
  next_reason_ = restart.reason;
  if (restart.for_verdict) verdicts_.on_restart(step.now);
  if (restart.reason == StartReason::stuck) fail(step, 1);
}

bool Supervisor::may_start(Step& step, const Situation& situation) {
  if (quit_ || !step.due_or_wake(start_at_)) return false;
  if (!settings_.policy().only_leader_runs) return true;
  if (!situation.permitted) return false;

  // A controller's first act is to list everything, which a struggling API server can do without.
  const auto limit = settings_.guard.max_outage;
  if (pressure_.level() == PressureLevel::healthy || limit == 0s) return true;
  if (!held_back_since_) {
    held_back_since_ = step.now;
    step.decide(Kind::waiting, "the start is held back, for " + format_duration(limit) +
                                   " at most, while the API server is " +
                                   std::string(name(pressure_.level())));
  }
  return step.due_or_wake(*held_back_since_ + limit);
}

// Each pause lasts two Lease durations at most, and ends well before the shim would kill the controller for
// its length. The controller then runs for at least as long.
bool Supervisor::sheds_load(Step& step) {
  if (!settings_.pause_on_pressure) return false;
  const auto level = pressure_.level();
  const bool pressed = level == PressureLevel::slow || level == PressureLevel::throttled;
  Duration longest = 2 * settings_.timings.lease_duration;
  if (settings_.guard.max_outage > 0s) longest = std::min(longest, settings_.guard.max_outage / 2);

  if (!shedding_since_ && pressed && step.due_or_wake(shed_again_at_)) shedding_since_ = step.now;
  if (shedding_since_ && (!pressed || step.due_or_wake(*shedding_since_ + longest))) {
    shed_again_at_ = step.now + (step.now - *shedding_since_);
    shedding_since_.reset();
  }
  return shedding_since_.has_value();
}

}  // namespace leasekeeper
