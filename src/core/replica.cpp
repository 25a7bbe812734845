#include "core/replica.h"

#include <utility>

#include "core/invariant.h"

namespace leasekeeper {

Replica::Replica(Settings settings, Calendar calendar, std::uint32_t seed)
    : settings_(std::move(settings)),
      step_(std::move(calendar), seed),
      calls_(settings_.timings),
      election_(settings_, calls_, [this](const auto& base, auto term) { return annotate(base, term); }),
      pressure_(settings_, calls_),
      checks_(settings_, pressure_, calls_),
      lock_(settings_),
      supervisor_(settings_, calls_, pressure_, checks_, lock_),
      shim_(settings_) {
  if (settings_.policy().answers_election) proxy_.emplace(settings_, election_, calls_, pressure_, shim_);
}

const std::vector<Action>& Replica::step(Time now, const Event& event) {
  step_.begin(now);
  step_.actions.clear();
  std::visit([this](const auto& happened) { on(happened); }, event);
  advance();
  check_invariants();
  return step_.actions;
}

// Events

void Replica::on(const Shutdown&) {
  if (leave_by_) return;
  step_.decide(Decision::Kind::stopping, "leasekeeper is shutting down");
  supervisor_.shut_down();
  leave_by_ = step_.now + settings_.guard.stop_timeout + settings_.timings.lease_duration;
}

void Replica::on(const Answer& answer) {
  if (const auto call = calls_.finish(step_, answer)) {
    pressure_.on_lease_call(step_.now, call->sent, answer.reply.outcome);
    if (proxy_) proxy_->on_lease_call(step_, *call, answer.reply.outcome);
    election_.on_answer(step_, *call, answer.reply);
    return;
  }
  election_.on_watch_end(step_, answer);
  pressure_.on_answer(step_.now, answer);
  checks_.on_answer(step_, answer);
  lock_.on_answer(step_, answer);
}

void Replica::on(const WatchEvent& event) { election_.on_event(step_, event); }

void Replica::on(const Report& report) {
  // With no Lease to renew, the term is left out of what the shim is told, which ends it.
  if (!shim_.connected() && report.term && (!proxy_ || proxy_->knows_lease())) {
    election_.adopt(step_, *report.term, report.until);
    if (proxy_) proxy_->answers().on_adopted(report);
  }
  supervisor_.on_report(step_, shim_.report(), report);
  shim_.on_report(report);
}

void Replica::on(const ShimLost&) {
  shim_.on_lost();
  supervisor_.on_shim_lost();
  if (proxy_) proxy_->answers().on_shim_lost();
  if (settings_.policy().needs_permit && !shim_.stopped()) {
    election_.abandon(
        step_, "the shim is gone and did not confirm that the controller is; the Lease is left to expire");
  }
  if (settings_.form == Form::wrapper) {
    shim_has_exited_ = true;
    supervisor_.shut_down();
    leave_by_ = leave_by_.value_or(never);
  }
}

// Decisions

void Replica::advance() {
  const auto& report = shim_.report();
  pressure_.advance(step_, election_.term() || !settings_.policy().only_leader_runs);
  checks_.advance(step_, report, supervisor_.shedding_load());
  if (const auto request = requests_.advance(step_, election_.view().record(), election_.term())) {
    if (request == Requests::Kind::restart) supervisor_.request_restart(step_.now);
    if (request == Requests::Kind::step_down) supervisor_.step_down(step_);
  }

  if (settings_.policy().needs_permit && supervisor_.outlasts_kill(step_)) {
    election_.abandon(step_, "the controller was killed but has not gone; the Lease is left to expire");
  }

  if (rollout_.advance(step_,
                       {.record = election_.view().record(),
                        .identity = election_.identity(),
                        .leads = election_.term().has_value(),
                        .running = report.state == ControllerState::running && pressure_.api_works(step_.now),
                        .ready = checks_.ready(),
                        .recent_failures = supervisor_.budget().recent_failures(step_.now)})) {
    supervisor_.yield();
  }

  const auto& record = election_.view().record();
  if (!settings_.policy().needs_permit && record && belongs_to_another_election(*record))
    supervisor_.leave_lease_alone();
  if (proxy_ && proxy_->before_election(step_, may_campaign())) supervisor_.on_stopped_renewing(step_);

  DesiredState desired = supervise();
  if (!proxy_ || proxy_->knows_lease()) election_.advance(step_, intent(), confirmed(step_.now));
  if (proxy_) proxy_->after_election(step_, may_campaign());
  lock_.advance(step_, supervisor_.wants_lock(), election_.identity());

  // After the election has moved, which may have ended the term or shortened the permit.
  const auto& view = election_.view();
  desired.term = election_.term();
  desired.holder = holder(step_.now);
  desired.transitions = desired.term ? desired.term->number : view.record() ? view.record()->term : 0;
  step_.wake_at(view.expiry());  // when holder() changes
  desired.permit = permit();
  desired.resigned = proxy_ && proxy_->answers().resigned();
  shim_.send(step_, std::move(desired));
  announce_problems();
  if (leave_by_) finish_if_done();
}

DesiredState Replica::supervise() {
  const auto& report = shim_.report();
  const auto& view = election_.view();
  // A restarted keeper leaves a pause standing until it has read the Lease, which may ask for it.
  const bool pause = view.known() ? requests_.pause_stands() : report.state == ControllerState::paused;

  DesiredState desired;
  const bool may_pause =
      !proxy_ || report.state == ControllerState::paused ||
      ((pause || !proxy_->holds_other_lease()) && proxy_->answers().rounds().between_rounds(step_));
  const bool another_leads = view.held() && view.record()->holder != election_.identity();
  supervisor_.advance(
      step_,
      {report, election_.term(), !step_.due_or_wake(election_.deadline()), pause, another_leads, may_pause},
      desired);
  return desired;
}

// A controller that runs as a standby would lead at once, so under a pause it does not get the Lease at all.
bool Replica::may_campaign() const { return supervisor_.campaigns(step_.now) && !requests_.pause_stands(); }

Permit Replica::permit() const {
  if (!election_.term() || !settings_.policy().needs_permit) return {};
  const Time deadline = election_.deadline();
  return {proxy_ ? proxy_->answers().rounds().stop_time(deadline) : deadline,
          deadline + settings_.timings.grace()};
}

Election::Intent Replica::intent() const {
  if (proxy_) {
    return {proxy_->answers().campaigns(), proxy_->answers().keeps_term(shim_.report()),
            requests_.needs_write()};
  }
  const bool campaign = supervisor_.campaigns(step_.now);
  // The Lease is renewed for as long as the controller takes to stop.
  const bool keep_term =
      settings_.policy().needs_permit ? shim_.connected() && (campaign || shim_.report().alive()) : campaign;
  return {campaign, keep_term, requests_.needs_write(), rollout_.asks_for_handover()};
}

ShimLink::Confirmed Replica::confirmed(Time now) const {
  auto confirmed = settings_.policy().needs_permit ? shim_.confirmed(now) : ShimLink::Confirmed{};
  if (proxy_) confirmed.stopped &= proxy_->writes_are_quiet();
  return confirmed;
}

void Replica::finish_if_done() {
  const bool shim_is_done = settings_.form == Form::wrapper ? shim_has_exited_
                                                            : !settings_.policy().needs_permit ||
                                                                  !shim_.report().alive() || shim_.stopped();
  // A release that does not get through costs the standbys one Lease duration, and is not worth hanging for.
  if (shim_is_done) leave_by_ = std::min(*leave_by_, step_.now + settings_.timings.lease_duration / 3);
  const bool nothing_to_do = election_.idle() || is_refusal(calls_.last_outcome());
  if ((shim_is_done && nothing_to_do) || step_.due_or_wake(*leave_by_)) {
    step_.actions.emplace_back(Exit{.at_once = shim_has_exited_ && !shim_.stopped()});
  }
}

Annotations Replica::annotate(const std::optional<LeaseRecord>& base,
                              std::optional<std::int32_t> term) const {
  Annotations annotations = base ? base->annotations : Annotations{};
  supervisor_.budget().annotate(step_, annotations, election_.identity());
  rollout_.annotate(annotations);
  if (!term) return annotations;

  requests_.tidy(annotations, *term);
  annotations[annotation::reported_by] = election_.identity();
  annotations[annotation::mode] = name(settings_.guard.mode);
  annotations[annotation::controller] = name(shim_.report().state);
  annotations[annotation::starts] = std::to_string(shim_.report().process);
  annotations[annotation::pressure] = name(pressure_.level());
  annotations[annotation::version] = settings_.version;
  annotations[annotation::pod] = settings_.pod;
  if (settings_.pod.empty()) annotations.erase(annotation::pod);
  annotations.erase(annotation::other_leases);
  for (const auto& lease : proxy_ ? proxy_->other_leases() : std::set<std::string>{}) {
    auto& all = annotations[annotation::other_leases];
    all += (all.empty() ? "" : " ") + lease;
  }
  return annotations;
}

void Replica::check_invariants() const {
  if (!settings_.policy().needs_permit) return;
  for (const auto& action : step_.actions) {
    const auto* call = std::get_if<Call>(&action);
    const bool releases =
        call != nullptr && call->target == Target::lease && call->write && call->write->holder.empty();
    invariant(!releases || shim_.stopped(), "a release follows a confirmed stop");
    const auto* desired = std::get_if<DesiredState>(&action);
    invariant(desired == nullptr || desired->permit.until <= election_.deadline(),
              "the shim gets no more than the deadline");
  }
}

}  // namespace leasekeeper
