#include "core/proxy/kept_term.h"

#include <utility>

namespace leasekeeper {

// How it ends

KeptTerm::End KeptTerm::update(Step& step, const std::vector<WaitingCall>& waiting) {
  // The keeper's own release stands in for one that does not get through.
  if (is_resigning())
    return step.due_or_wake(release_passed_at_ + timings_.retry_period) ? End::let_go : End::none;
  // Under a running permit only the holder changes the Lease.
  if (!election_.term())
    return !own_writes_.empty() && step.now < around_.permit.bounds().until ? End::given_away : End::lost;
  if (lapse_check_.admission_blocks()) {
    step.decide(Decision::Kind::stopping,
                "the Lease can be read, but its updates do not get through admission; the webhook may be the "
                "paused controller, so that is replaced");
    return End::holder_ends;
  }

  const auto release =
      std::ranges::find_if(waiting, [&](const auto& call) { return elector_releases(call); });
  if (release == waiting.end() || !leads(step.now)) return judge_silence(step);
  // An elector releases once it has stopped leading, so its process may stay, whatever comes of the write.
  release_ = release->request.id;
  evidence_.on_answered_locally();
  return End::none;
}

// After a duration with no renewal the Lease would have expired, and must not be kept beyond that.
KeptTerm::End KeptTerm::judge_silence(Step& step) {
  // A hung process has a retry period to stop in, which a stock standby would take to notice.
  if (hung_at_ != never)
    return step.due_or_wake(hung_at_ + timings_.retry_period) ? End::holder_ends : End::none;

  const bool should_renew = leads(step.now) && around_.shim.report().state == ControllerState::running;
  if (!std::exchange(should_renew_, should_renew) || !should_renew) {
    last_heard_ = step.now;
    rounds_.on_paused(step.now);
  }
  const Duration duration = evidence_.duration() > 0s ? evidence_.duration() : timings_.lease_duration;
  if (!should_renew || !step.due_or_wake(last_heard_ + duration)) return End::none;

  // A process that rebuilds its manager stops its informers with its elector, and the next elector reads.
  if (last_read_ >= last_heard_ + duration / 3 || around_.informer_stopped_at >= last_heard_ - duration / 3) {
    step.decide(Decision::Kind::following,
                "the controller has stopped its elector with no release, so the Lease is let go");
    return End::let_go;
  }
  hung_at_ = step.now;
  around_.findings.on_silent_elector(last_heard_);
  return judge_silence(step);
}

KeptTerm::End KeptTerm::on_result(Time now, const LeaseResult& result) {
  const bool succeeded = result.outcome == Outcome::ok;
  if (result.request.id == release_) return succeeded ? End::resigned : End::let_go;
  if (is_resigning() || std::erase(own_writes_, result.request.id) == 0) return End::none;

  renewals_held_until_ = long_ago;
  is_giving_away_ = false;
  if (!succeeded) return End::none;
  last_heard_ = now;
  if (!result.record) return result.request.write->deletes ? End::resigned : End::none;
  if (result.record->holder != election_.identity()) return End::resigned;
  if (hands_back_) evidence_.on_handed_back(now, *result.record);
  return hands_back_ ? End::resigned : End::none;
}

// How calls are answered

std::optional<Respond> KeptTerm::answer(Step& step, const WaitingCall& call, bool is_earned) {
  if (is_resigning()) return answer_resigning(step, call);
  const auto& write = call.request.write;
  if (call.process != holder_.process && write) return call.refuse(election_.identity() + " holds the Lease");
  if (gives_lease_up(call)) return pass_on_choice(step, call);
  const bool renews = call.new_holder() != nullptr && *call.new_holder() == election_.identity();
  if (!evidence_.is_electors(call.request) || call.process != holder_.process || (write && !renews)) {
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
    hands_back_ = !is_earned;  // once this answer has taken the mark out of the controller's copy
    last_heard_ = step.now;
    rounds_.on_renewal(step.now);
    evidence_.on_answered_locally();
    // Only a change is passed on, or the controller's copy would put back whatever somebody else removes.
    if (const auto before = std::exchange(holder_.metadata, write->metadata); before != write->metadata)
      election_.change_metadata(write->merges ? "" : before, write->metadata);
  }
  return answer_locally(step, call);
}

// A hand-over or a delete may fail, and the holder then carries on. So the term lasts until it has succeeded.
std::optional<Respond> KeptTerm::pass_on_choice(Step& step, const WaitingCall& call) {
  const bool deletes = call.request.write->deletes;
  if (elector_releases(call)) return std::nullopt;  // update() takes that up
  if (!leads(step.now) || !is_settled(step, call, !deletes || deletion_is_announced())) return std::nullopt;
  own_writes_.push_back(call.request.id);
  is_giving_away_ = gives_lease_up(call);
  renewals_held_until_ = step.now + timings_.retry_period / 2;
  step.wake_at(renewals_held_until_);
  const bool needs_no_version = deletes && call.request.write->version == 0;
  return Respond{.id = call.request.id, .rebase = needs_no_version ? 0 : election_.view().version()};
}

std::optional<Respond> KeptTerm::answer_resigning(Step& step, const WaitingCall& call) {
  if (call.request.id != release_) return call.request.write ? std::nullopt : std::optional(call.pass_on());
  if (!is_settled(step, call, true) || !around_.no_writes_to_wait_for()) return std::nullopt;
  release_passed_at_ = step.now;
  step.wake_at(step.now + timings_.retry_period);
  return Respond{.id = call.request.id, .rebase = election_.releasing() ? election_.view().version() : 0};
}

// The holder's own write needs the version that the keeper's last renewal left. It waits a retry period at
// most.
bool KeptTerm::is_settled(Step& step, const WaitingCall& call, bool is_prepared) const {
  return (is_prepared && election_.fresh() && !election_.may_commit()) ||
         step.due_or_wake(call.since + timings_.retry_period);
}

bool KeptTerm::deletion_is_announced() const {
  return election_.view().record() && holder_deletes(*election_.view().record());
}

// A read gets what the API server holds, and a renewal what it would hold after it.
Respond KeptTerm::answer_locally(Step& step, const WaitingCall& call) const {
  // A keeper that has restarted in an outage has a term, but no record.
  const auto& base = election_.view().record();
  const bool as_stored = base && !call.request.write;
  const auto time = as_stored ? base->renew_time : step.calendar.format(step.now);
  return {call.request.id, LeaseWrite{.base = base,
                                      .holder = election_.identity(),
                                      .duration = as_stored ? base->duration : evidence_.duration(),
                                      .term = election_.term()->number,
                                      .renew_time = time,
                                      .acquire_time = base ? base->acquire_time : time,
                                      .annotations = base ? base->annotations : Annotations{},
                                      .metadata = election_.metadata()}};
}

// A create, or a write from before this term, is no choice of the holder's, and the API server refuses it.
bool KeptTerm::gives_lease_up(const WaitingCall& call) const {
  const auto& write = call.request.write;
  if (!write || write->creates || call.process != holder_.process ||
      (write->version != 0 && write->version < holder_.first_version))
    return false;
  return write->deletes || (write->holder && write->holder != election_.identity());
}

// Only an elector's release says that it has stopped leading. Another client's counts once it has succeeded.
bool KeptTerm::elector_releases(const WaitingCall& call) const {
  return gives_lease_up(call) && evidence_.is_electors(call.request) && call.new_holder()->empty();
}

bool KeptTerm::leads(Time now) const {
  return !is_resigning() && election_.term() && holder_.process == around_.permit.process() &&
         around_.permit.confirmed(now, around_.shim, election_.deadline());
}

}  // namespace leasekeeper
