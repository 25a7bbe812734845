#include "core/restarts/restarter.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr int most_restarts_for_proof = 2;
constexpr Duration restart_has_helped = 1h;  // if the same evidence takes longer to come back
constexpr Duration longest_quiet = 5s;

std::string key_of(const Finding& finding) {
  return std::string(finding.kind) + (finding.certainty == Certainty::suspicion ? " " + finding.subject : "");
}

}  // namespace

void Restarter::request(Time now) {
  if (is_draining()) return;
  state_ = State::due;
  due_since_ = now;
  cause_ = {.urgency = Urgency::when_api_works,
            .evidence = "a restart was requested",
            .reason = StartReason::requested};
}

void Restarter::on_process_gone() {
  state_ = State::idle;
  declined_ = {};
}

std::optional<StartReason> Restarter::advance(Step& step, const Situation& situation) {
  await_ready(step);
  const auto& report = context_.shim.report();
  if (is_stopping() || !report.alive() || report.state == ControllerState::stopping) return std::nullopt;
  choose_cause(step, situation);
  if (state_ == State::idle || settings_.observe_only) return std::nullopt;

  const auto before = std::exchange(state_, !may_go_ahead(step, situation) ? State::due
                                            : !has_turn(step.now)          ? State::queued
                                                                           : State::draining);
  if (state_ != State::draining) return std::nullopt;
  if (before != State::draining) drained_at_ = step.now + settings_.drain(takes_turn());
  if (!cannot_wait() && !step.due_or_wake(drained_at_)) return std::nullopt;

  step.decide(Decision::Kind::stopping, "restarting the controller: " + cause_.evidence);
  state_ = State::stopping;
  awaits_ready_ = true;
  const int restarts = restarts_for(cause_);
  std::erase_if(history_,
                [&](const auto& one) { return one.second.last + restart_has_helped < cause_.since; });
  if (cause_.urgency == Urgency::in_turn) history_[key_of(cause_)] = {restarts + 1, step.now};
  return cause_.reason;
}

// What the keeper found by itself can be withdrawn until the last moment.
void Restarter::choose_cause(Step& step, const Situation& situation) {
  const auto& finding = findings_.finding();
  declined_ = finding ? why_not(*finding, situation) : "";
  const bool is_settled =
      cause_.reason == StartReason::requested || (is_draining() && cause_.urgency != Urgency::in_turn);
  if (has_cause() && is_settled) return;

  if (!finding || !declined_.empty()) {
    state_ = State::idle;
  } else if (!has_cause() || finding->kind != cause_.kind) {
    state_ = State::due;
    due_since_ = step.now;
    cause_ = *finding;
    if (settings_.observe_only)
      step.decide(Decision::Kind::observed, "would have restarted the controller: " + cause_.evidence);
  }
}

// Empty if the finding calls for a restart. Otherwise it is for people, and follows the evidence.
std::string_view Restarter::why_not(const Finding& finding, const Situation& situation) const {
  switch (finding.certainty) {
    case Certainty::proof:
      if (restarts_for(finding) < most_restarts_for_proof) return "";
      return "; two restarts did not help, so read its output, or give --stuck-after=0 if it is meant to do "
             "that";
    case Certainty::warning:
      return "; it is restarted after an hour, so raise --max-reconcile-time if its work takes that long";
    case Certainty::suspicion:
      return situation.is_built_to_exit && restarts_for(finding) == 0 ? "" : "; that is only a suspicion";
  }
  return "";
}

int Restarter::restarts_for(const Finding& finding) const {
  const auto found = history_.find(key_of(finding));
  return found != history_.end() && finding.since <= found->second.last + restart_has_helped
             ? found->second.in_a_row
             : 0;
}

bool Restarter::may_go_ahead(Step& step, const Situation& situation) const {
  // The controller may have noticed an outage before we did, so only an answer from after the finding counts.
  // What the keeper found by itself has allowed for that.
  const auto& pressure = context_.pressure;
  const bool api_works = pressure.api_works(step.now) &&
                         (cause_.urgency == Urgency::in_turn || pressure.calls().last_answer() >= due_since_);
  if (!api_works && !cannot_wait()) return false;
  if (cause_.reason == StartReason::outage) return pressure.level() == PressureLevel::healthy;
  if (cause_.reason == StartReason::requested) return true;

  const auto& report = context_.shim.report();
  if (report.state == ControllerState::paused || !step.due_or_wake(report.started_at + situation.back_off))
    return false;
  return cause_.certainty == Certainty::proof ||
         (findings_.seen().metrics.last().busy_queues.empty() &&
          step.due_or_wake(wrote_at_ + std::min(settings_.stuck_after, longest_quiet)));
}

// Behind a replica that never becomes ready, one that still serves is best left alone. One that is stuck has
// nothing to lose.
bool Restarter::has_turn(Time now) const {
  return !takes_turn() || cannot_wait() || context_.turn.is_ours(now) ||
         (cause_.reason != StartReason::outage && context_.turn.is_stalled(now));
}

// The kubelet finds the pod ready later than we do, and by the controller's own probe if it runs that.
void Restarter::await_ready(Step& step) {
  ready_since_ = findings_.seen().probes.ready() && !is_draining() ? std::min(ready_since_, step.now) : never;
  const auto& checks = settings_.checks;
  Duration lag = settings_.form == Form::attach ? settings_.min_ready_time : settings_.drain(true);
  if (!settings_.policy().rolling_restarts)
    lag = std::max(settings_.min_ready_time,
                   checks.ready ? 0s : std::min(checks.start_timeout, settings_.stuck_after));
  if (awaits_ready_ && step.due_or_wake(ready_since_ + lag)) awaits_ready_ = false;
}

Turn::Need Restarter::need_for_turn() const {
  if (takes_turn() && (state_ == State::queued || state_ == State::draining)) return Turn::Need::take;
  return awaits_ready_ ? Turn::Need::keep : Turn::Need::none;
}

void Restarter::add_problems(Time now, std::vector<Problem>& problems) const {
  if (state_ == State::queued && context_.turn.is_stalled(now)) {
    problems.push_back(
        {Problem::Reason::long_wait, "a restart waits for the Lease " + restart_lock_name(settings_.lease) +
                                         ", which does not come free; see why its holder is not ready, or "
                                         "delete that Lease if the holder is gone"});
  }
  const auto& finding = findings_.finding();
  if (!finding || finding->certainty == Certainty::suspicion || finding->urgency != Urgency::in_turn) return;
  const auto remedy =
      settings_.observe_only ? "; leasekeeper only observes, so restart it yourself" : declined_;
  if (!remedy.empty()) problems.push_back({Problem::Reason::stuck, finding->evidence + std::string(remedy)});
}

}  // namespace leasekeeper
