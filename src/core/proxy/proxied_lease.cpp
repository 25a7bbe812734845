#include "core/proxy/proxied_lease.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr std::uint64_t no_process = 0;
constexpr Duration longest_silence = 10min;  // of the controller, before a Lease is no longer followed

}  // namespace

ProxiedLease::ProxiedLease(LeaseName name, Surroundings& around)
    : name_(std::move(name)), around_(around), settings_(around.settings) {
  settings_.lease = name_.name;
}

// Events

void ProxiedLease::on_request(Step& step, LeaseRequest request) {
  if (auto& write = request.write; write && !write->deletes) {
    obstacle_ = write->opaque;
    // A patch that only sets the time renews under the name that the Lease has.
    if (!write->holder && !write->renew_time.empty() && state_ == State::kept)
      write->holder = candidate_->election.identity();
    if (!write->renew_time.empty() && evidence_.holds()) {
      write->holder = write->holder.value_or(evidence_.tenure()->holder);
      if (write->duration == 0s && write->holder == evidence_.tenure()->holder)
        write->duration = std::min(evidence_.tenure()->duration, longest_proxied_duration);
    }
  }
  evidence_.on_request(step.now, request);
  const auto& call = waiting_.emplace_back(WaitingCall{std::move(request), step.now});
  if (!candidate_) return;
  waiting_.back().in_touch = !candidate_->calls.failing(step.now) && !candidate_->calls.cut_off(step.now);
  // Without a watch, the controller may be the first to see that the Lease has changed.
  if (state_ == State::following && standby(step.now).is_ahead(call)) candidate_->election.read_again();
}

void ProxiedLease::on_gone(RequestId id) {
  std::erase_if(waiting_, [&](const WaitingCall& call) { return call.request.id == id; });
  if (state_ == State::resigning && id == release_.id) resign(false);
}

void ProxiedLease::on_result(Step& step, const LeaseResult& result) {
  const auto& write = result.request.write;
  const bool succeeded = result.outcome == Outcome::ok;
  if (state_ == State::resigning && result.request.id == release_.id) return resign(succeeded);
  if (state_ != State::kept) evidence_.on_result(step.now, result);
  if (write && succeeded) on_probation_until_ = long_ago;
  if (state_ != State::kept || std::erase(own_writes_, result.request.id) == 0) return;

  renewals_held_until_ = long_ago;
  is_giving_away_ = false;
  if (succeeded) last_heard_ = step.now;
  if (hands_back_ && result.record && result.record->holder == candidate_->election.identity()) {
    evidence_.on_handed_back(step.now, *result.record);
    return resign(true);
  }
  if (succeeded &&
      (result.record ? result.record->holder != candidate_->election.identity() : write->deletes))
    resign(true);
}

void ProxiedLease::on_strangers_write(Time now, Time held_until) {
  evidence_.on_request(now, {});
  obstacle_ = "its credentials are not the keeper's";
  last_heard_ = now;
  if (state_ != State::kept) strangers_lock_until_ = held_until;
}

std::optional<LeaseCalls::Pending> ProxiedLease::on_answer(Step& step, const Answer& answer,
                                                           Pressure& pressure) {
  if (const auto* record = exit_note_.on_answer(step, answer, evidence_.habit()))
    evidence_.on_keepers_record(*record);
  outage_check_.on_answer(step, answer);
  if (evidence_.tenure())
    lost_in_pause_ |= holder_check_.finds_loss(step.now, answer, evidence_.tenure()->holder);
  return candidate_ ? candidate_->on_answer(step, answer, pressure) : std::nullopt;
}

void ProxiedLease::on_event(Step& step, const WatchEvent& event) {
  if (candidate_) candidate_->election.on_event(step, event);
}

// Changes of state

ProxiedLease::Verdict ProxiedLease::update(Step& step) {
  const auto& report = around_.shim.report();
  for (auto& call : waiting_) {
    if (!call.process && report.alive()) call.process = report.process;
  }
  evidence_.advance(step, report, name_, around_.held > 1);
  if (candidate_ && candidate_->election.view().record())
    evidence_.on_keepers_record(*candidate_->election.view().record());
  exit_note_.advance(
      step, evidence_.habit().needs_write() && state_ != State::kept && why_keeping_is_barred().empty());
  adjust_timings();

  // The check before a resume is only a read, so the controller's first calls after it count too.
  if (!evidence_.tenure()) holder_check_.cancel(step);
  if (evidence_.holds() && report.state == ControllerState::paused) on_probation_until_ = never;
  if (report.state != ControllerState::paused)
    on_probation_until_ = std::min(on_probation_until_, step.now + timings().lease_duration);
  const bool was_shown_loss = evidence_.tenure() && !evidence_.holds() && step.now < on_probation_until_;
  if (!evidence_.tenure()) on_probation_until_ = long_ago;
  if (std::exchange(lost_in_pause_, false) || was_shown_loss) {
    on_probation_until_ = long_ago;
    step.decide(Decision::Kind::deposed,
                "the Lease " + name_.text() + " went to somebody else during the pause");
    return Verdict::lost;
  }

  if (lets_strangers_lock_expire(step)) {
    step.decide(Decision::Kind::deposed,
                "the Lease " + name_.text() +
                    " has expired during the pause; the controller holds it with other credentials than the "
                    "pod's, so the keeper cannot check it");
    return Verdict::lost;
  }

  const bool worth_following =
      has_earned_keeping() && why_keeping_is_barred().empty() &&
      !step.due_or_wake(evidence_.called_at() + std::max(longest_silence, 4 * timings().lease_duration));
  if (state_ == State::watched && worth_following) start_following();
  if (state_ == State::following && !worth_following) stop_following(step);
  if (!candidate_) return Verdict::none;

  intent_ = {};
  candidate_->take_requests(step, around_.supervisor);
  if (state_ == State::following) update_following(step);
  const auto verdict = state_ == State::kept ? update_kept(step) : Verdict::none;
  if (state_ == State::resigning) update_resigning(step);
  return verdict;
}

// One that had expired before the pause's cause began is no lock that the process relies on.
bool ProxiedLease::lets_strangers_lock_expire(Step& step) {
  if (!is_held_as_stranger()) return false;
  const bool paused = around_.paused_since != never;
  const Time forgotten_at = strangers_lock_until_ + around_.settings.timings.renew_deadline;
  if (!step.due_or_wake(paused ? strangers_lock_until_ - client_go_resolution : forgotten_at)) return false;
  strangers_lock_until_ = long_ago;
  return around_.paused_since < forgotten_at;
}

// A term keeps the timings that its permits were worked out with.
void ProxiedLease::adjust_timings() {
  if (evidence_.duration() > 0s && (!candidate_ || candidate_->election.idle()))
    settings_.timings = settings_.given_timings.for_duration(evidence_.duration());
}

void ProxiedLease::start_following() {
  candidate_ = std::make_unique<Candidate>(
      settings_, name_, [this](const auto& base, auto term) { return around_.annotate(*this, base, term); });
  ++around_.followed;
  state_ = State::following;
}

void ProxiedLease::stop_following(Step& step) {
  claimant_ = no_process;
  if (!candidate_->election.idle()) return;
  candidate_->election.stop(step);
  candidate_.reset();
  --around_.followed;
  state_ = State::watched;
}

void ProxiedLease::update_following(Step& step) {
  auto& election = candidate_->election;
  const auto& report = around_.shim.report();
  if (report.process != claimant_ || !report.alive()) claimant_ = no_process;
  // A term that comes too late to be used must not pause a process that has not been told of it.
  if (election.term() && claimant_ != no_process && step.now < election.deadline() && may_begin_term()) {
    state_ = State::kept;
    first_version_ = election.view().version();
    own_writes_.clear();
    evidence_.on_kept();
    return;
  }

  const auto standby = this->standby(step.now);
  if (!standby.may_campaign || report.state != ControllerState::running || !why_keeping_is_barred().empty())
    return;
  for (const auto& call : waiting_) {
    if (call.process != report.process || !is_for_keeper(call)) continue;
    intent_.frees_expired |= standby.awaits_vacancy(call) && !evidence_.holds();
    const bool renews = call.request.write && evidence_.renews(*call.request.write);
    if (intent_.campaign || !(renews || standby.is_claim(call)) || !election.use_identity(*call.new_holder()))
      continue;
    intent_.campaign = true;
    intent_.continues_term = renews;
    claimant_ = report.process;
    election.change_metadata("", last_metadata_ = call.request.write->metadata);
  }
}

ProxiedLease::Verdict ProxiedLease::update_kept(Step& step) {
  if (!candidate_->election.term()) {
    // Under a running permit only the holder changes the Lease, and a write of its own is under way.
    const bool own_choice = !own_writes_.empty() && step.now < around_.permit.bounds().until;
    dismiss();
    return own_choice ? Verdict::none : Verdict::lost;
  }

  if (outage_check_.admission_blocks()) {
    step.decide(Decision::Kind::stopping,
                "the Lease can be read, but its updates do not get through admission; the webhook may be the "
                "paused controller, so that is replaced");
    return Verdict::ended;
  }
  if (hung_at_ != never)
    return step.due_or_wake(hung_at_ + timings().retry_period) ? Verdict::ended : Verdict::none;

  const bool leads = this->leads(step.now);
  for (const auto& call : waiting_) {
    if (!leads || !elector_releases(call)) continue;
    // An elector releases once it has stopped leading, so its process may stay, whatever comes of the write.
    release_ = {call.request.id};
    state_ = State::resigning;
    evidence_.on_answered_locally();
    claimant_ = no_process;
    return Verdict::none;
  }

  // Without leasekeeper its Lease would have expired by now, and a hung leader must not be kept in office.
  const bool should_renew = leads && around_.shim.report().state == ControllerState::running;
  if (!std::exchange(should_renew_, should_renew) || !should_renew) {
    last_heard_ = step.now;
    rounds_.on_paused(step.now);
  }
  const Duration duration = evidence_.duration() > 0s ? evidence_.duration() : timings().lease_duration;
  return should_renew && step.due_or_wake(last_heard_ + duration) ? judge_silence(step, duration)
                                                                  : Verdict::none;
}

// A process that rebuilds its manager stops its informers with its elector, and the next elector reads.
ProxiedLease::Verdict ProxiedLease::judge_silence(Step& step, Duration duration) {
  if (last_read_ < last_heard_ + duration / 3 && around_.informer_stopped_at < last_heard_ - duration / 3) {
    hung_at_ = step.now;
    step.wake_at(hung_at_ + timings().retry_period);
    return Verdict::hung;
  }
  step.decide(Decision::Kind::following,
              "the controller has stopped its elector with no release, so the Lease is let go");
  resign(false);
  return Verdict::none;
}

// The keeper's own release stands in for one that does not get through.
void ProxiedLease::update_resigning(Step& step) {
  if (step.due_or_wake(release_.passed_at + timings().retry_period)) resign(false);
}

void ProxiedLease::resign(bool lease_has_changed) {
  dismiss();
  has_resigned_ = true;
  if (lease_has_changed) candidate_->election.read_again();
}

void ProxiedLease::dismiss() {
  claimant_ = no_process;
  intent_ = {};
  should_renew_ = is_giving_away_ = hands_back_ = false;
  hung_at_ = never;
  if (candidate_) state_ = State::following;
}

void ProxiedLease::abandon(Step& step, const std::string& why) {
  dismiss();
  if (candidate_) candidate_->election.abandon(step, why);
}

// The next shim counts its processes anew.
void ProxiedLease::on_shim_lost() {
  for (auto& call : waiting_) call.process = no_process;
}

// The keeper's writes

void ProxiedLease::elect(Step& step) {
  if (!candidate_) return;
  auto& election = candidate_->election;
  intent_.keep_term = claimant_ != no_process;
  const bool announces_deletion = is_being_deleted() && !deletion_is_announced();
  intent_.renew_now = candidate_->requests.needs_write() || announces_deletion;
  intent_.holds_renewal = state_ == State::kept && !step.due_or_wake(renewals_held_until_);
  const bool has_ended = election.releasing() || (election.term() && !intent_.keep_term);
  // A release would be wrong while the controller may take itself for the holder.
  if (has_ended && evidence_.holds()) election.abandon(step, "the Lease is left to the controller");
  // This is latched, since the next process may have a permit for another Lease before the release is
  // through.
  may_release_ = has_ended && state_ != State::resigning &&
                 (may_release_ || (has_resigned_ ? no_writes_to_wait_for() : last_leader_is_gone()));

  // The election takes `stopped` as its leave to release, or to campaign.
  auto confirmed = around_.shim.confirmed(step.now);
  confirmed.stopped = election.term() || election.releasing() ? may_release_ : may_begin_term();
  election.advance(step, intent_, confirmed);
  has_resigned_ &= election.term() || election.releasing();
  outage_check_.advance(step, state_ == State::kept && step.due_or_wake(election.deadline()),
                        candidate_->calls.last_outcome());
}

// Either the process has a permit already, or nothing is left of the last that had one.
bool ProxiedLease::may_begin_term() const { return around_.permit.term() || last_leader_is_gone(); }

bool ProxiedLease::withholds_resume(Step& step, HolderCheck::Pause& pause) {
  return evidence_.holds() && holder_check_.withholds(step, evidence_.tenure()->duration, pause);
}

// Across a restart of the keeper

void ProxiedLease::restore(Step& step, const LeaseMemory::Entry& entry) {
  evidence_.restore(step.now, entry);
  if (entry.held_as_stranger) strangers_lock_until_ = step.now;
  adjust_timings();
  if (!entry.term || !why_keeping_is_barred().empty()) return;
  evidence_.on_kept();
  start_following();
  candidate_->election.use_identity(entry.term->holder);
}

void ProxiedLease::adopt(Step& step, const Term& term, const Report& report) {
  if (!candidate_) return;
  candidate_->election.adopt(step, term, report.until);
  claimant_ = report.process;
  state_ = State::kept;
}

LeaseMemory::Entry ProxiedLease::memory() const {
  return {name_,
          state_ == State::kept && settings_.given_timings.lease_duration == std::nullopt
              ? timings().lease_duration
              : evidence_.duration(),
          evidence_.has_elector(),
          evidence_.habit().memory(),
          state_ != State::kept && evidence_.holds() ? evidence_.tenure()->holder : "",
          state_ == State::kept ? candidate_->election.term() : std::nullopt,
          is_held_as_stranger()};
}

bool ProxiedLease::is_unused(Time since) const {
  return state_ == State::watched && waiting_.empty() && !evidence_.tenure() && !is_held_as_stranger() &&
         evidence_.habit().memory() == LossRecord{} && evidence_.called_at() <= since;
}

}  // namespace leasekeeper
