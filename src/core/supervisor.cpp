#include "core/supervisor.h"

#include "core/narration.h"

namespace leasekeeper {
namespace {

using Kind = Decision::Kind;
using State = ControllerState;

}  // namespace

// What the shim reports

void Supervisor::on_report(Step& step, const Report& before, const Report& report) {
  narrate(step, before, report, pause_cause_);
  if (report.process != before.process) {
    restart_.reset();
    held_back_since_.reset();
  }
  const Duration longest_stop = settings_.guard.stop_timeout + settings_.timings.lease_duration;
  gone_by_ = report.state == State::stopping ? std::min(gone_by_, step.now + longest_stop) : never;
  if (report.quitting) quit_ = report.quitting;
  if (report.campaigns && !quit_) {
    step.decide(
        Kind::misconfigured,
        "the controller is campaigning for the Lease that leasekeeper holds for it, and would wait for ever: "
        "turn its own election off (often --leader-elect=false)");
    quit_ = 1;
  }
  if (report.state == State::stopped && (before.alive() || report.process != before.process))
    on_ended(step, report);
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
  fail(step);
  start_at_ = step.now + ladder_.back_off();
}

// The next shim is a new container, with a process count of its own.
void Supervisor::on_shim_lost() {
  restart_.reset();
  quit_.reset();
  gone_by_ = never;
  next_reason_ = StartReason::elected;
}

void Supervisor::fail(Step& step) {
  if (!ladder_.on_failure(step, api_works(step.now))) yielding_ = true;
}

bool Supervisor::api_works(Time now) const {
  return !contact_.in_doubt(now) && pressure_.level() != PressureLevel::unreachable;
}

// What people ask for

void Supervisor::request_restart(Time now) {
  if (!draining()) restart_ = Restart{StartReason::requested, "a restart was requested", now};
}

void Supervisor::step_down(Step& step) {
  step.decide(Kind::yielded, "a step-down was requested; other replicas go first for " +
                                 format_duration(2 * settings_.timings.lease_duration));
  yielding_ = true;
}

void Supervisor::shut_down() { shutting_down_ = true; }

// Decisions

void Supervisor::advance(Step& step, const Situation& situation, Order& order) {
  const auto& report = situation.report;
  const bool exclusive = settings_.exclusive();
  if (exclusive && term_ != situation.term) {
    term_ = situation.term;
    restart_.reset();
    held_back_since_.reset();
    start_at_ = long_ago;
  }
  if (exclusive && !term_) next_reason_ = StartReason::elected;

  if (step.due(checks_.proven_at())) ladder_.on_healthy_run();
  if (checks_.ready() && !draining()) awaits_ready_ = false;
  if (report.alive() && report.state != State::stopping) {
    find_reason_to_restart(step, report);
    if (restart_) carry_out_restart(step, report);
  }
  if (yielding_ && !(exclusive && report.alive())) {
    yielding_ = false;
    campaign_at_ = step.now + 2 * settings_.timings.lease_duration;
  }
  step.due(campaign_at_);

  pause_cause_ = {};
  if (exclusive && situation.pause_requested) {
    pause_cause_ = "requested";
  } else if (report.alive() && sheds_load(step)) {
    pause_cause_ = "pressure";
  }

  // A sidecar that is told to go leaves an always-on controller running: it needs no permit.
  const bool must_stop = (exclusive && !campaigns(step.now)) || (restart_ && restart_->stopping);
  order.quit = !quit_ && shutting_down_ && settings_.form == Form::wrapper ? 0 : quit_;
  order.want = must_stop ? Want::stop : pause_cause_.empty() ? Want::run : Want::pause;
  order.reason = next_reason_;
  order.process = report.process;
  if (report.state == State::stopped && order.want == Want::run && may_start(step, situation))
    ++order.process;
}

void Supervisor::find_reason_to_restart(Step& step, const Report& report) {
  if (draining() || (restart_ && restart_->reason == StartReason::requested)) return;

  auto stuck =
      report.matched_line ? "--restart-on-log matched: " + *report.matched_line : checks_.why_stuck();
  const bool was_stuck = restart_ && restart_->reason == StartReason::stuck;
  if (stuck && !was_stuck) {
    step.decide(Kind::stuck, *stuck);
    // A restart for an outage is due again if this finding is withdrawn.
    if (restart_) outage_settled_ = long_ago;
    restart_ = Restart{StartReason::stuck, std::move(*stuck), step.now};
  } else if (!stuck && was_stuck) {
    restart_.reset();
  }

  // A process that started after the outage began has no caches from before it. Where it is not known which
  // came first, one that replaced another is spared: that restart may have caused the outage.
  const auto& outage = pressure_.last_outage();
  const auto limit = settings_.guard.max_outage;
  if (restart_ || settings_.exclusive() || !outage || limit == 0s || outage->ended <= outage_settled_) return;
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

  // A new process could not start without the API server. The controller may have noticed an outage before
  // we did, so only news from after the finding counts.
  restart.cleared = api_works(step.now) && contact_.last_news() >= restart.since;
  if (restart.reason == StartReason::outage) restart.cleared &= pressure_.level() == PressureLevel::healthy;
  if (restart.reason == StartReason::stuck) {
    restart.cleared &= report.state != State::paused && step.due(report.started_at + ladder_.back_off());
  }
  if (restart.reason == StartReason::outage && turn_.explains(restart.since)) return restart_.reset();

  // Behind a replica that never becomes ready, one that still serves is best left alone. One that is stuck
  // has nothing to lose.
  const bool goes_out_of_turn = restart.reason != StartReason::outage && turn_.stalled(step.now);
  if (!restart.cleared || !(settings_.exclusive() || turn_.ours(step.now) || goes_out_of_turn)) {
    restart.drained_at.reset();
    return;
  }

  if (!restart.drained_at) restart.drained_at = step.now + settings_.drain_time;
  if (!step.due(*restart.drained_at)) return;

  step.decide(Kind::stopping, "restarting the controller: " + restart.why);
  restart.stopping = awaits_ready_ = true;
  next_reason_ = restart.reason;
  if (restart.reason == StartReason::stuck) fail(step);
}

bool Supervisor::may_start(Step& step, const Situation& situation) {
  if (quit_ || !step.due(start_at_)) return false;
  if (!settings_.exclusive()) return true;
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
  return step.due(*held_back_since_ + limit);
}

// Each pause lasts two Lease durations at most, and the controller then runs for at least as long.
bool Supervisor::sheds_load(Step& step) {
  if (!settings_.pause_on_pressure) return false;
  const auto level = pressure_.level();
  const bool pressed = level == PressureLevel::slow || level == PressureLevel::throttled;
  Duration longest = 2 * settings_.timings.lease_duration;
  if (settings_.guard.max_outage > 0s) longest = std::min(longest, settings_.guard.max_outage);

  if (!shedding_since_ && pressed && step.due(shed_again_at_)) shedding_since_ = step.now;
  if (shedding_since_ && (!pressed || step.due(*shedding_since_ + longest))) {
    shed_again_at_ = step.now + (step.now - *shedding_since_);
    shedding_since_.reset();
  }
  return shedding_since_.has_value();
}

}  // namespace leasekeeper
