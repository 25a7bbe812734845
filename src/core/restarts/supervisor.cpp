#include "core/restarts/supervisor.h"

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
    restarter.on_process_gone();
    shedding_.on_start();
    // Unless something else ends it, a standby's process ends only by leading and being deposed.
    if (policy_.runs_as_standby()) next_reason_ = StartReason::outage;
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
  if (!policy_.only_leader_runs) return leave_lease_alone();
  if (quit_) return;
  step.decide(
      Kind::misconfigured,
      "the controller is campaigning for the Lease that leasekeeper holds for it, and would wait for ever: "
      "turn its own election off (often --leader-elect=false)");
  quit_ = 1;
}

void Supervisor::on_ended(Step& step, const Report& report) {
  restarter.on_process_gone();
  if (quit_) return;
  if (report.ending == Ending::expired) next_reason_ = StartReason::outage;
  if (report.ending != Ending::exited && report.ending != Ending::unrunnable) return;
  if (report.ending == Ending::unrunnable || !restarts_after(settings_.guard.restart, report.exit_status)) {
    quit_ = report.exit_status;
    return;
  }
  next_reason_ = StartReason::crashed;
  fail(step, report.exit_status);
  start_at_ = step.now + budget_.back_off();
}

// The next shim is a new container, with a process count of its own.
void Supervisor::on_shim_lost() {
  restarter.on_process_gone();
  quit_.reset();
  gone_by_ = never;
  next_reason_ = StartReason::elected;
}

void Supervisor::fail(Step& step, int exit_status) {
  const bool api_works = pressure_.api_works(step.now);
  if (!budget_.on_failure(step, api_works)) yield();
  // The kubelet then counts the restarts and backs off, which is what a cluster's usual alerts look for.
  if (settings_.exit_on_crash_loop && api_works && budget_.in_crash_loop(step.now)) quit_ = exit_status;
}

void Supervisor::step_down(Step& step) {
  candidacy_.step_down(step);
  if (policy_.runs_as_standby()) next_reason_ = StartReason::requested;
}

// The order

void Supervisor::advance(Step& step, const Situation& situation, DesiredState& desired) {
  const auto& report = situation.report;
  // Whether a process, if there is one, is the leader's, which has to stop before the Lease can go.
  const bool as_leader = policy_.only_leader_runs || (policy_.needs_permit && situation.term);
  if (policy_.only_leader_runs && term_ != situation.term) {
    term_ = situation.term;
    restarter.on_process_gone();
    shedding_.on_start();
    start_at_ = long_ago;
  }
  if (policy_.only_leader_runs && !term_) next_reason_ = StartReason::elected;

  if (step.due_or_wake(findings_.healthy_run_at())) budget_.on_healthy_run();
  if (findings_.seen().metrics.last().campaigns && !policy_.has_relay) on_controller_campaigns(step);
  if (const auto reason = restarter.advance(step, {situation.is_built_to_exit, budget_.back_off()})) {
    next_reason_ = *reason;
    if (reason == StartReason::stuck) fail(step, 1);
  }
  candidacy_.advance(step, as_leader && report.alive(), situation.another_leads);

  const bool may_pause = as_leader && (situation.may_pause || !pause_cause_.empty());
  pause_cause_ = {};
  if (may_pause && situation.pause_requested) {
    pause_cause_ = "requested";
  } else if (may_pause && report.alive() && shedding_.wants_pause(step)) {
    pause_cause_ = "pressure";
  }

  // A sidecar that is told to go leaves an always-on controller running: it needs no permit.
  const bool must_stop = (as_leader && !campaigns(step.now)) || restarter.is_stopping();
  desired.quit = !quit_ && shutting_down_ && settings_.form == Form::wrapper ? 0 : quit_;
  desired.want = must_stop ? Want::stop : pause_cause_.empty() ? Want::run : Want::pause;
  desired.reason = next_reason_;
  desired.process = report.process;
  if (report.state == State::stopped && desired.want == Want::run && may_start(step, situation))
    ++desired.process;
}

bool Supervisor::may_start(Step& step, const Situation& situation) {
  if (quit_ || !step.due_or_wake(start_at_)) return false;
  return !policy_.only_leader_runs || (situation.permitted && !shedding_.holds_start_back(step));
}

}  // namespace leasekeeper
