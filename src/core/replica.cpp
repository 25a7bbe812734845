#include "core/replica.h"

#include <utility>

#include "core/own_election.h"
#include "core/proxy/proxied_leases.h"

namespace leasekeeper {

Replica::Replica(Settings settings, Calendar calendar, std::uint32_t seed)
    : settings_(std::move(settings)), step_(std::move(calendar), seed) {
  const Leadership::Parts parts{settings_, pressure_, findings_, supervisor_, shim_, interruptions_};
  if (settings_.policy().has_relay) {
    leadership_ = std::make_unique<ProxiedLeases>(parts, step_);
  } else {
    leadership_ = std::make_unique<OwnElection>(parts, step_);
  }
}

const std::vector<Action>& Replica::step(Time now, const Event& event) {
  step_.begin(now);
  step_.actions.clear();
  leadership_->on(step_, event);
  findings_.on(step_, event);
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
  pressure_.on_answer(step_, answer);
  turn_.on_answer(step_, answer);
  post_.on_answer(step_, answer);
}

void Replica::on(const RelayTraffic& traffic) {
  if (traffic.writes) supervisor_.restarter.on_write(step_.now);
}

void Replica::on(const Report& report) {
  supervisor_.on_report(step_, shim_.report(), report);
  shim_.on_report(report);
}

void Replica::on(const ShimLost&) {
  shim_.on_lost();
  supervisor_.on_shim_lost();
  if (settings_.form == Form::wrapper) {
    shim_has_exited_ = true;
    supervisor_.shut_down();
    leave_by_ = leave_by_.value_or(never);
  }
}

// Decisions

void Replica::advance() {
  pressure_.advance(step_, term() || !settings_.policy().only_leader_runs);
  findings_.observe(step_, supervisor_.sheds_load());

  DesiredState desired;
  const auto situation = leadership_->prepare(step_);
  findings_.advance(step_, *leadership_);
  supervisor_.advance(step_, situation, desired);
  leadership_->advance(step_, desired);
  post_.advance(step_, supervisor_.restarter.has_cause());
  turn_.advance(step_, supervisor_.restarter.need_for_turn(), findings_.context().shared_lease);
  shim_.send(step_, std::move(desired));
  announce_problems();
  interruptions_.advance(step_,
                         {shim_.report(), supervisor_.restarter.stops_for(), leadership_->exits_on_loss(),
                          settings_.policy().only_leader_runs && !term()});
  if (leave_by_) finish_if_done();
}

void Replica::finish_if_done() {
  const bool shim_is_done = settings_.form == Form::wrapper ? shim_has_exited_
                                                            : !settings_.policy().needs_permit ||
                                                                  !shim_.report().alive() || shim_.stopped();
  // A release that does not get through costs the standbys one Lease duration, and is not worth hanging for.
  if (shim_is_done) leave_by_ = std::min(*leave_by_, step_.now + settings_.timings.lease_duration / 3);
  if ((shim_is_done && leadership_->is_done()) || step_.due_or_wake(*leave_by_)) {
    step_.actions.emplace_back(Exit{.at_once = shim_has_exited_ && !shim_.stopped()});
  }
}

}  // namespace leasekeeper
