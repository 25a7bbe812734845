// How the calls on a Lease are answered, in each of its states.
#include <utility>

#include "core/invariant.h"
#include "core/proxy/proxied_lease.h"

namespace leasekeeper {

void ProxiedLease::respond(Step& step) {
  std::erase_if(waiting_, [&](const WaitingCall& call) {
    auto response = state_ == State::watched     ? answer_watched(step.now, call)
                    : state_ == State::following ? answer_following(step, call)
                    : state_ == State::kept      ? answer_kept(step, call)
                                                 : answer_resigning(step, call);
    if (!response) return false;
    invariant(!response->lease || leads(step.now), "a controller is told that it leads only under a permit");
    step.actions.emplace_back(std::move(*response));
    return true;
  });
}

// The one call that is refused is a claim on a Lease that another keeper has stretched, by an elector that
// counts by its own duration. That keeper's controller is still working.
Respond ProxiedLease::answer_watched(Time now, const WaitingCall& call) const {
  const auto& record = evidence_.record();
  const auto* holder = call.new_holder();
  const bool too_soon = holder != nullptr && record && held_by_leasekeeper(*record) &&
                        *holder != record->holder && call.request.write->duration > 0s &&
                        call.request.write->duration < record->duration &&
                        now < evidence_.changed_at() + record->duration && !around_.settings.observe_only;
  return too_soon ? call.refuse(record->holder + " has stretched the Lease, which has not expired")
                  : call.pass_on();
}

std::optional<Respond> ProxiedLease::answer_following(Step& step, const WaitingCall& call) {
  auto& election = candidate_->election;
  const auto standby = this->standby(step.now);
  std::optional<Respond> response;
  if (!is_for_keeper(call) || !why_keeping_is_barred().empty()) {
    response = answer_watched(step.now, call);
  } else if (evidence_.holds()) {
    // It leads by its own writes, so nothing is refused. A renewal waits only for a term that is in reach.
    const bool in_reach = intent_.continues_term && call.request.write && call.in_touch &&
                          !candidate_->calls.refusal() && election.takeover_time() <= step.now &&
                          !step.due_or_wake(call.since + timings().retry_period / 2);
    if (!in_reach) response = call.pass_on();
  } else {
    response = call.request.write ? standby.answer_write(step, call) : standby.answer_read(step, call);
  }
  // A release that is still owed could take the Lease from a controller that claims it by itself.
  if (response && response->conflict.empty() && election.releasing() && standby.is_claim(call))
    election.abandon(step, "");
  return response;
}

std::optional<Respond> ProxiedLease::answer_kept(Step& step, const WaitingCall& call) {
  auto& election = candidate_->election;
  const auto& write = call.request.write;
  if (call.process != claimant_ && write) return call.refuse(election.identity() + " holds the Lease");
  const bool renews = call.new_holder() != nullptr && *call.new_holder() == election.identity();
  if (gives_lease_up(call)) return pass_on_choice(step, call);
  if (!is_for_keeper(call) || call.process != claimant_ || (write && !renews)) {
    // An apply that omits the holder removes it if the same manager had set it.
    const bool may_change_holder = write && !write->holder && !write->merges && !write->deletes;
    if (may_change_holder) own_writes_.push_back(call.request.id);
    return call.pass_on();
  }
  if (!write) last_read_ = step.now;
  if (write && hands_back_) return pass_on_choice(step, call);
  // It waits for the permit: to be confirmed, or to be renewed.
  if (!leads(step.now)) return std::nullopt;

  if (write) {
    hands_back_ = !has_earned_keeping();  // once this answer has taken the mark out of the controller's copy
    last_heard_ = step.now;
    rounds_.on_renewal(step.now);
    evidence_.on_answered_locally();
    // Only a change is passed on, or the controller's copy would put back whatever somebody else removes.
    if (const auto before = std::exchange(last_metadata_, write->metadata); before != write->metadata)
      election.change_metadata(write->merges ? "" : before, write->metadata);
  }
  return answer_locally(step, call);
}

// A hand-over or a delete may fail, and the holder then carries on. So the Lease stays kept until it has
// succeeded.
std::optional<Respond> ProxiedLease::pass_on_choice(Step& step, const WaitingCall& call) {
  const bool deletes = call.request.write->deletes;
  if (elector_releases(call)) return std::nullopt;  // update_kept() takes that up
  if (!leads(step.now) || !is_settled(step, call, !deletes || deletion_is_announced())) return std::nullopt;
  own_writes_.push_back(call.request.id);
  is_giving_away_ = gives_lease_up(call);
  renewals_held_until_ = step.now + timings().retry_period / 2;
  step.wake_at(renewals_held_until_);
  const bool needs_no_version = deletes && call.request.write->version == 0;
  return Respond{.id = call.request.id,
                 .rebase = needs_no_version ? 0 : candidate_->election.view().version()};
}

std::optional<Respond> ProxiedLease::answer_resigning(Step& step, const WaitingCall& call) {
  if (call.request.id != release_.id)
    return call.request.write ? std::nullopt : std::optional(call.pass_on());
  if (!is_settled(step, call, true) || !no_writes_to_wait_for()) return std::nullopt;
  release_.passed_at = step.now;
  step.wake_at(step.now + timings().retry_period);
  const auto& election = candidate_->election;
  return Respond{.id = call.request.id, .rebase = election.releasing() ? election.view().version() : 0};
}

// The holder's own write needs the version that the keeper's last renewal left. It waits a retry period at
// most.
bool ProxiedLease::is_settled(Step& step, const WaitingCall& call, bool is_prepared) const {
  return (is_prepared && candidate_->election.fresh() && !candidate_->election.may_commit()) ||
         step.due_or_wake(call.since + timings().retry_period);
}

bool ProxiedLease::is_being_deleted() const {
  return state_ == State::kept && std::any_of(waiting_.begin(), waiting_.end(), [&](const WaitingCall& call) {
           return gives_lease_up(call) && call.request.write->deletes;
         });
}

bool ProxiedLease::deletion_is_announced() const {
  const auto& record = candidate_->election.view().record();
  return record && holder_deletes(*record);
}

// A read gets what the API server holds, and a renewal what it would hold after it.
Respond ProxiedLease::answer_locally(Step& step, const WaitingCall& call) const {
  const auto& election = candidate_->election;
  // A keeper that has restarted in an outage has a term, but no record.
  const auto& base = election.view().record();
  const bool as_stored = base && !call.request.write;
  const auto time = as_stored ? base->renew_time : step.calendar.format(step.now);
  return {call.request.id, LeaseWrite{.base = base,
                                      .holder = election.identity(),
                                      .duration = as_stored ? base->duration : evidence_.duration(),
                                      .term = election.term()->number,
                                      .renew_time = time,
                                      .acquire_time = base ? base->acquire_time : time,
                                      .annotations = base ? base->annotations : Annotations{},
                                      .metadata = election.metadata()}};
}

// A controller that runs as a standby would lead at once, so under a requested pause it does not get the
// Lease.
Standby ProxiedLease::standby(Time now) const {
  return {*candidate_, evidence_.record(), around_.shim.report(),
          around_.supervisor.campaigns(now) && !candidate_->requests.pause_stands(), intent_.campaign};
}

// Where the elector names itself, the controller's other clients are left alone. So are the reads of one
// whose writes cannot be answered, since it may lead by those.
bool ProxiedLease::is_for_keeper(const WaitingCall& call) const {
  const auto& write = call.request.write;
  if (write && (write->deletes || !write->opaque.empty())) return false;
  if (!write && state_ != State::kept && !obstacle_.empty()) return false;
  if (evidence_.has_elector()) return call.request.from_elector;
  return evidence_.is_election() || (write && evidence_.renews(*write));
}

// A create, or a write from before this term, is no choice of the holder's, and the API server refuses it.
bool ProxiedLease::gives_lease_up(const WaitingCall& call) const {
  const auto& write = call.request.write;
  if (!write || write->creates || call.process != claimant_ ||
      (write->version != 0 && write->version < first_version_))
    return false;
  return write->deletes || (write->holder && write->holder != candidate_->election.identity());
}

// Only an elector's release says that it has stopped leading. Another client's counts once it has succeeded.
bool ProxiedLease::elector_releases(const WaitingCall& call) const {
  return gives_lease_up(call) && is_for_keeper(call) && call.new_holder()->empty();
}

bool ProxiedLease::leads(Time now) const {
  return state_ == State::kept && candidate_->election.term() && claimant_ == around_.permit.process() &&
         around_.permit.confirmed(now, around_.shim, candidate_->election.deadline());
}

}  // namespace leasekeeper
