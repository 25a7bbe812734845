#include "core/replica.h"

#include <utility>

namespace leasekeeper {

Replica::Replica(Settings settings, Calendar calendar, std::uint32_t seed)
    : settings_(std::move(settings)),
      step_(std::move(calendar), seed),
      contact_(settings_.timings),
      election_(settings_, contact_,
                [this](const auto& base, std::int32_t term) { return annotate(base, term); }),
      pressure_(settings_, contact_),
      checks_(settings_, pressure_, contact_),
      turn_(settings_),
      supervisor_(settings_, contact_, pressure_, checks_, turn_),
      shim_(settings_.timings) {}

const std::vector<Action>& Replica::step(Time now, const Event& event) {
  step_.begin(now);
  std::visit([this](const auto& happened) { on(happened); }, event);
  advance();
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
  if (const auto call = contact_.finish(step_, answer)) {
    pressure_.on_lease_call(step_.now, call->sent, answer.reply.outcome);
    election_.on_answer(step_, *call, answer.reply);
    return;
  }
  election_.on_watch_end(step_, answer);
  pressure_.on_answer(step_.now, answer);
  checks_.on_answer(step_, answer);
  turn_.on_answer(step_, answer);
}

void Replica::on(const WatchEvent& event) { election_.on_event(step_, event); }

void Replica::on(const Report& report) {
  if (!shim_.connected() && report.term) election_.adopt(step_, *report.term, report.until);
  supervisor_.on_report(step_, shim_.report(), report);
  shim_.on_report(report);
}

void Replica::on(const ShimLost&) {
  shim_.on_lost();
  supervisor_.on_shim_lost();
  if (settings_.exclusive() && !shim_.is_clear()) {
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
  pressure_.advance(step_, election_.term() || !settings_.exclusive());
  checks_.advance(step_, report);
  if (const auto request = requests_.advance(step_, election_.view().record(), election_.term())) {
    if (request == Requests::Kind::restart) supervisor_.request_restart(step_.now);
    if (request == Requests::Kind::step_down) supervisor_.step_down(step_);
  }

  if (settings_.exclusive() && supervisor_.outlasts_kill(step_)) {
    election_.abandon(step_, "the controller was killed but has not gone; the Lease is left to expire");
  }

  Order order = supervise();
  election_.advance(step_, stance());
  turn_.advance(step_, supervisor_.wants_turn(), election_.identity());

  // After the election has moved, which may have ended the term or shortened the permit.
  order.term = election_.term();
  if (order.term && settings_.exclusive()) {
    order.permit = {election_.deadline(), election_.deadline() + settings_.timings.grace()};
  }
  shim_.order(step_, std::move(order));
  if (leave_by_) finish_if_done();
}

Order Replica::supervise() {
  const auto& report = shim_.report();
  const auto& view = election_.view();
  // A restarted keeper leaves a pause standing until it has read the Lease, which may ask for it.
  const bool pause = view.known() ? requests_.pause_stands() : report.state == ControllerState::paused;

  Order order{.holder = std::string(holder(step_.now)),
              .transitions = view.record() ? view.record()->term : 0};
  if (const auto& term = election_.term()) order.transitions = term->number;
  supervisor_.advance(step_, {report, election_.term(), !step_.due(election_.deadline()), pause}, order);
  return order;
}

Election::Stance Replica::stance() const {
  const bool campaign = supervisor_.campaigns(step_.now);
  Election::Stance stance{.campaign = campaign, .keep = campaign, .renew_now = requests_.needs_write()};
  if (settings_.exclusive()) {
    // The Lease is renewed for as long as the controller takes to stop.
    stance.keep = shim_.connected() && (campaign || shim_.report().alive());
    stance.shim_answers = shim_.answers(step_.now);
    stance.shim_is_clear = shim_.is_clear();
    stance.shim_permit = shim_.latest_permit();
  }
  return stance;
}

void Replica::finish_if_done() {
  const bool shim_is_done =
      settings_.form == Form::wrapper ? shim_has_exited_ : !settings_.exclusive() || !shim_.report().alive();
  // A release that does not get through costs the standbys one Lease duration, and is not worth hanging for.
  if (shim_is_done) leave_by_ = std::min(*leave_by_, step_.now + settings_.timings.lease_duration / 3);
  const bool nothing_to_do = election_.settled(step_.now) || contact_.last_outcome() == Outcome::denied;
  if ((shim_is_done && nothing_to_do) || step_.due(*leave_by_)) step_.actions.emplace_back(Exit{});
}

Annotations Replica::annotate(const std::optional<LeaseRecord>& base, std::int32_t term) const {
  Annotations annotations = base ? base->annotations : Annotations{};
  requests_.tidy(annotations, term);
  annotations[annotation::reported_by] = election_.identity();
  annotations[annotation::mode] = name(settings_.guard.mode);
  annotations[annotation::controller] = name(shim_.report().state);
  annotations[annotation::starts] = std::to_string(shim_.report().process);
  annotations[annotation::pressure] = name(pressure_.level());
  return annotations;
}

// Status

Status Replica::status(Time now) const {
  const auto& view = election_.view();
  Status status{.identity = election_.identity(),
                .leader = election_.term().has_value(),
                .leading = now < election_.deadline(),
                .ready = ready(now),
                .api_works = view.known() && supervisor_.api_works(now),
                .wants_eviction = supervisor_.ladder().wants_eviction(),
                .holder = std::string(holder(now)),
                .term = view.record() ? view.record()->term : 0,
                .lease_duration = view.duration(),
                .pressure = pressure_.level(),
                .state = shim_.report().state,
                .pid = shim_.report().pid,
                .restarts_in_a_row = supervisor_.ladder().in_a_row(),
                .controller_throttled = checks_.throttled_requests()};
  if (status.leader && election_.renewed_at() > Time{}) {
    status.renewal_age = now - election_.renewed_at();
  } else if (view.held()) {
    status.renewal_age = now - view.changed_at();
  }
  return status;
}

std::string_view Replica::holder(Time now) const {
  const auto& view = election_.view();
  if (election_.term()) return now < election_.deadline() ? std::string_view(election_.identity()) : "";
  const bool known = view.held() && now < view.expiry() && view.record()->holder != election_.identity();
  return known ? std::string_view(view.record()->holder) : "";
}

bool Replica::ready(Time now) const {
  const bool leading = now < election_.deadline();
  if (leave_by_ || (settings_.ready_when == ReadyWhen::leading && !leading)) return false;

  const bool serving = checks_.ready() && !supervisor_.draining();
  if (!settings_.exclusive()) return serving;
  if (!shim_.answers(now)) return false;
  if (election_.term()) return serving && leading;
  // A standby that cannot read or write the Lease could never take over, and must hold a rollout up.
  return supervisor_.campaigns(now) && election_.view().known() && contact_.last_outcome() != Outcome::denied;
}

}  // namespace leasekeeper
