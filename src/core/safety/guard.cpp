#include "core/safety/guard.h"

#include <utility>

#include "core/invariant.h"

namespace leasekeeper {
namespace {

using State = ControllerState;

constexpr Duration restart_delay_without_keeper = 1s;
constexpr Duration least_time_to_freeze = 20ms;  // for a shim that was itself held up

}  // namespace

std::vector<Guard::Action> Guard::step(Time now, const Event& event) {
  wakeup_.begin(now);
  std::visit([this](const auto& happened) { on(happened); }, event);
  advance();

  // A revocation takes the permit away, but the tree has until the end of its last one to go.
  if (!killed_ || report_.ending != Ending::revoked)
    backstop_at_ = is_held_to_permit() ? desired_.permit.backstop_at : never;
  // Only a tree that is confirmed frozen, or confirmed gone, needs no backstop.
  set_backstop(report_.alive() && !frozen_ ? backstop_at_ : never);
  check_invariants();
  if (report_.is_last()) desired_.term.reset();
  report_.term = desired_.term;
  report_.until = desired_.term ? desired_.permit.until : long_ago;
  return std::exchange(actions_, {});
}

void Guard::check_invariants() const {
  if (!is_held_to_permit()) return;
  const bool works = report_.state == State::running || report_.state == State::starting;
  invariant(!works || (desired_.term && wakeup_.now < desired_.permit.until),
            "a controller runs only under a permit");
  invariant(!report_.alive() || frozen_ || killed_ || backstop_ < never, "what can run has a backstop");
  invariant(!killed_ || report_.state == State::stopping, "a killed controller never runs again");
}

Report Guard::report() const {
  Report report = report_;
  if (freezing_or_frozen() && !frozen_) report.state = State::running;
  return report;
}

// Events

void Guard::on(const Terminate&) { report_.quitting = report_.quitting.value_or(0); }

void Guard::on(const KeeperLost&) {
  has_keeper_ = false;
  report_.sequence = 0;
}

void Guard::on(const GuardSettings& settings) {
  // A process that was started under the other mode's rules cannot be held to these.
  if (settings.mode != settings_.mode && report_.alive()) kill(Ending::revoked);
  settings_ = settings;
  has_keeper_ = true;
}

void Guard::on(DesiredState desired) {
  // A standby has not been told that it leads, so a term that comes too late for it must cost it nothing.
  if (needs_permit() && !is_held_to_permit() && desired.permit.until <= wakeup_.now) desired.term.reset();
  if (is_held_to_permit() && report_.alive() && desired.term != desired_.term && !desired.resigned)
    kill(Ending::revoked);
  // A restarted keeper may have a wider margin than the write behind this permit allowed for.
  const bool same_permit = desired.term == desired_.term && desired.permit.until == desired_.permit.until;
  const Time backstop_at =
      std::min(desired.permit.backstop_at, same_permit ? desired_.permit.backstop_at : never);
  desired_ = desired;
  desired_.permit.backstop_at = backstop_at;
  if (!desired_.term) desired_.permit = {};
  if (desired.awaits_api) pause_counts_from_ = wakeup_.now;
  report_.sequence = desired.sequence;
  if (!report_.quitting) report_.quitting = desired.quit;
}

void Guard::on(const Launched& launched) { report_.pid = launched.pid; }

void Guard::on(const Exited& exited) {
  report_.exit_status = exited.status;
  prepared_ = report_.state == State::starting && exited.status == 0;
  const bool controller_unrunnable = exited.unrunnable && report_.state != State::starting;
  kill(controller_unrunnable ? Ending::unrunnable : Ending::exited);  // what it left behind
}

void Guard::on(const Frozen&) { frozen_ = report_.state == State::paused; }

void Guard::on(const Gone& gone) {
  if (gone.for_good) on(Terminate{});
  const bool go_on = std::exchange(prepared_, false);
  frozen_ = killed_ = false;
  notice_given_.reset();
  report_.pid = 0;
  if (go_on && permitted() && !report_.quitting && !wants(Want::stop)) return launch(false);
  if (go_on) report_.ending = permitted() ? Ending::stopped : Ending::expired;

  report_.state = State::stopped;
  stopped_at_ = wakeup_.now;
  // A controller that the stop signal ends has stopped cleanly.
  if (report_.quitting == 0 && report_.exit_status != 128 + settings_.stop_signal) {
    report_.quitting = report_.exit_status;
  }
}

void Guard::on(const LogMatched& match) {
  if (match.process != report_.process || !report_.alive() || report_.state == State::stopping) return;
  if (match.campaigns) {
    report_.campaigns = true;
  } else if (!report_.matched_line) {
    report_.matched_line = match.line;
  }
}

// Decisions

void Guard::advance() {
  if (report_.state == State::stopped) start_if_desired();
  if (report_.state == State::paused) while_paused();
  if (report_.state == State::running || report_.state == State::starting) while_running();
  if (report_.state == State::stopping) while_stopping();
}

void Guard::start_if_desired() {
  if (report_.quitting) return;
  // A term belongs to the process that won it, so a standby does not start into one.
  const bool may_start = settings_.policy().only_leader_runs ? permitted() : !is_held_to_permit();
  if (desired_.process == report_.process + 1 && desired_.want == Want::run && may_start) {
    report_.reason = desired_.reason;
  } else if (!needs_permit() && !has_keeper_ && report_.process > 0 &&
             (report_.ending != Ending::exited || restarts_after(settings_.restart, report_.exit_status)) &&
             wakeup_.due_or_wake(stopped_at_ + restart_delay_without_keeper)) {
    // An always-on controller must not stay down because the keeper is.
    report_.reason = StartReason::crashed;
  } else {
    return;
  }
  ++report_.process;
  report_.matched_line.reset();
  report_.program.clear();
  report_.campaigns = false;
  launch(settings_.before_start);
}

void Guard::while_running() {
  const bool is_controller = report_.state == State::running;
  const bool expired = !permitted();
  if (expired && settings_.on_deadline == OnDeadline::stop) return stop(Ending::expired);
  if (expired && !is_controller) return kill(Ending::expired);
  if (report_.quitting || wants(Want::stop)) return stop(Ending::stopped);
  if (!is_held_to_permit() || !is_controller) return;

  const bool deadline_is_near = settings_.pause_signal != 0 && settings_.on_deadline == OnDeadline::pause &&
                                wakeup_.due_or_wake(desired_.permit.until - settings_.pause_notice);
  give_notice(expired || deadline_is_near || wants(Want::pause));
  const bool notice_is_over =
      wants(Want::pause) &&
      (settings_.pause_signal == 0 || wakeup_.due_or_wake(*notice_given_ + settings_.pause_notice));
  if (!expired && !notice_is_over) return;

  report_.state = State::paused;
  actions_.emplace_back(Freeze{});
  paused_at_ = pause_counts_from_ = wakeup_.now;
  wakeup_.wake_at(freeze_time());
}

void Guard::while_paused() {
  // It is never woken to be stopped: by now somebody else may lead.
  if (report_.quitting || wants(Want::stop)) return kill(Ending::stopped);

  // Whatever the pause was for, the controller's caches would be as stale as after a long outage.
  if (settings_.max_outage > 0s && wakeup_.due_or_wake(pause_counts_from_ + settings_.max_outage))
    return kill(Ending::expired);

  if (permitted() && !wants(Want::pause)) {
    frozen_ = false;
    report_.state = State::running;
    if (is_held_to_permit()) set_backstop(desired_.permit.backstop_at);
    actions_.emplace_back(Thaw{});
  } else if (!frozen_ && wakeup_.due_or_wake(freeze_time())) {
    kill(Ending::expired);
  }
}

void Guard::while_stopping() {
  if (killed_) return;
  const Time limit = settings_.on_deadline == OnDeadline::stop ? kill_time() : desired_.permit.until;
  if (wakeup_.due_or_wake(stop_by_) || (is_held_to_permit() && wakeup_.due_or_wake(limit)))
    kill(report_.ending);
}

void Guard::give_notice(bool pausing) {
  if (pausing == notice_given_.has_value()) return;
  notice_given_ = pausing ? std::optional(wakeup_.now) : std::nullopt;
  if (const int signal = pausing ? settings_.pause_signal : settings_.resume_signal) {
    actions_.emplace_back(Signal{signal});
  }
}

// The backstop is armed first, in case the shim is itself stopped between the two.
void Guard::launch(bool before_start) {
  invariant(report_.pid == 0, "a process starts only once the last one is gone");
  report_.state = before_start ? State::starting : State::running;
  report_.started_at = wakeup_.now;
  if (is_held_to_permit()) set_backstop(desired_.permit.backstop_at);
  actions_.emplace_back(
      Launch{before_start, report_.process, report_.reason, desired_.holder, desired_.transitions});
}

void Guard::stop(Ending ending) {
  report_.state = State::stopping;
  report_.ending = ending;
  stop_by_ = wakeup_.now + settings_.stop_timeout;
  actions_.emplace_back(Signal{settings_.stop_signal});
}

// The first cause stands, except that the end of the term overrides any.
void Guard::kill(Ending ending) {
  if (report_.state != State::stopping || ending == Ending::revoked) report_.ending = ending;
  if (ending == Ending::revoked) prepared_ = false;
  report_.state = State::stopping;
  if (!std::exchange(killed_, true)) actions_.emplace_back(Kill{});
}

void Guard::set_backstop(Time when) {
  if (std::exchange(backstop_, when) != when) actions_.emplace_back(Backstop{when});
}

// Three quarters of the way from the deadline to the backstop, which leaves the shim time to kill the tree
// itself.
Time Guard::kill_time() const {
  return desired_.permit.until + (desired_.permit.backstop_at - desired_.permit.until) * 3 / 4;
}

Time Guard::freeze_time() const {
  return std::max(std::min(kill_time(), paused_at_ + settings_.stop_timeout),
                  paused_at_ + least_time_to_freeze);
}

}  // namespace leasekeeper
