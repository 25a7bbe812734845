#include "core/proxy/proxied_lease.h"

#include <utility>

#include "core/invariant.h"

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
  if (state_ == State::resigning && id == resignation_.id) end_resignation(false);
}

void ProxiedLease::on_result(Step& step, const LeaseResult& result) {
  const auto& write = result.request.write;
  const bool succeeded = result.outcome == Outcome::ok;
  if (state_ == State::resigning && result.request.id == resignation_.id) return end_resignation(succeeded);
  if (state_ != State::kept) evidence_.on_result(step.now, result);
  if (!write) return;
  if (succeeded) was_paused_ = false;
  if (state_ != State::kept || write->opaque.empty()) return;

  opaque_writes_ = std::max(opaque_writes_ - 1, 0);
  if (succeeded) last_heard_ = step.now;
  if (result.record && result.record->holder != candidate_->election.identity()) {
    resignation_ = {};
    end_resignation(true);
  }
}

void ProxiedLease::on_passed_write(Time now, const std::string& why) {
  evidence_.on_request(now, {});
  obstacle_ = why;
  last_heard_ = now;
}

std::optional<LeaseCalls::Pending> ProxiedLease::on_answer(Step& step, const Answer& answer,
                                                           Pressure& pressure) {
  exit_note_.on_answer(step, answer);
  outage_check_.on_answer(step.now, answer);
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
  if (evidence_.advance(step, report) && why_keeping_is_barred().empty()) exit_note_.owe();
  exit_note_.advance(step);
  adjust_timings();

  // The check before a resume is only a read, so the controller's first calls after it count too.
  was_paused_ =
      evidence_.tenure() && (was_paused_ || (evidence_.holds() && report.state == ControllerState::paused));
  if (!evidence_.tenure()) holder_check_.cancel(step);
  if (std::exchange(lost_in_pause_, false) || (was_paused_ && !evidence_.holds())) {
    was_paused_ = false;
    step.decide(Decision::Kind::deposed,
                "the Lease " + name_.text() + " went to somebody else during the pause");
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
    opaque_writes_ = 0;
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
    election.add_metadata(last_metadata_ = call.request.write->metadata);
  }
}

ProxiedLease::Verdict ProxiedLease::update_kept(Step& step) {
  if (!candidate_->election.term()) {
    // Under a running permit only the holder changes the Lease, and a write of its own is under way.
    const bool own_choice = opaque_writes_ > 0 && step.now < around_.permit.bounds().until;
    dismiss();
    return own_choice ? Verdict::none : Verdict::lost;
  }

  const bool leads = this->leads(step.now);
  const auto choice =
      std::find_if(waiting_.begin(), waiting_.end(), [&](const auto& call) { return gives_lease_up(call); });
  if (leads && choice != waiting_.end()) {
    // A holder gives a Lease up once it has stopped leading, so its process may stay.
    resignation_ = {choice->request.id, !choice->request.write->deletes && choice->new_holder()->empty(),
                    step.now};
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
  return should_renew && step.due_or_wake(last_heard_ + duration) ? Verdict::hung : Verdict::none;
}

// The keeper's own release stands in for one that does not get through.
void ProxiedLease::update_resigning(Step& step) {
  if (resignation_.releases && step.due_or_wake(resignation_.passed_at + timings().retry_period))
    end_resignation(false);
}

void ProxiedLease::end_resignation(bool succeeded) {
  dismiss();
  if (succeeded) candidate_->election.read_again();
  // After a hand-over that failed, the holder may go on to renew.
  after_resignation_ = succeeded || resignation_.releases ? Sequel::release : Sequel::expire;
}

void ProxiedLease::dismiss() {
  claimant_ = no_process;
  intent_ = {};
  should_renew_ = false;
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
  intent_.renew_now = candidate_->requests.needs_write();
  const bool has_ended = election.releasing() || (election.term() && !intent_.keep_term);
  // A release would be wrong while the controller may take itself for the holder.
  if (has_ended && (after_resignation_ == Sequel::expire || evidence_.holds()))
    election.abandon(step, "the Lease is left to the controller");
  // Once the last leader is known to be gone, a later process with a permit of its own changes nothing in
  // that.
  may_release_ = has_ended && state_ != State::resigning &&
                 (may_release_ ||
                  (after_resignation_ == Sequel::release ? writes_have_landed() : last_leader_is_gone()));

  auto confirmed = around_.shim.confirmed(step.now);
  confirmed.stopped = election.term() || election.releasing() ? may_release_ : may_begin_term();
  election.advance(step, intent_, confirmed);
  if (!election.term() && !election.releasing()) after_resignation_ = Sequel::none;
  outage_check_.advance(step, state_ == State::kept && step.due_or_wake(election.deadline()));
}

// Either the process has a permit already, or nothing is left of the last that had one.
bool ProxiedLease::may_begin_term() const { return around_.permit.term() || last_leader_is_gone(); }

bool ProxiedLease::withholds_resume(Step& step, Time paused_since, int& reads_left) {
  return evidence_.holds() &&
         holder_check_.withholds(step, paused_since, evidence_.tenure()->duration, reads_left);
}

// Answers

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
  if (!gives_lease_up(call) && (!is_for_keeper(call) || call.process != claimant_ || (write && !renews))) {
    if (write && !write->opaque.empty()) ++opaque_writes_;
    return call.pass_on();
  }
  // It waits for the permit: to be confirmed, or to be renewed.
  if (!leads(step.now) || gives_lease_up(call)) return std::nullopt;

  if (write) {
    last_heard_ = step.now;
    rounds_.on_renewal(step.now);
    evidence_.on_answered_locally();
    // Only a change is passed on, or the controller's copy would put back whatever somebody else removes.
    if (std::exchange(last_metadata_, write->metadata) != write->metadata)
      election.add_metadata(write->metadata);
  }
  return answer_locally(step, call);
}

// The write needs the version that the keeper's last renewal left.
std::optional<Respond> ProxiedLease::answer_resigning(Step& step, const WaitingCall& call) {
  if (call.request.id != resignation_.id)
    return call.request.write ? std::nullopt : std::optional(call.pass_on());
  const auto& election = candidate_->election;
  const bool is_settled = (election.fresh() && !candidate_->calls.writing()) ||
                          step.due_or_wake(resignation_.since + timings().retry_period);
  if (!is_settled || !writes_have_landed()) return std::nullopt;
  resignation_.passed_at = step.now;
  step.wake_at(step.now + timings().retry_period);
  const bool is_still_ours = election.releasing() && !call.request.write->deletes;
  return Respond{.id = call.request.id, .rebase = is_still_ours ? election.view().version() : 0};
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
                                      .annotations = base ? base->annotations : Annotations{}}};
}

// A controller that runs as a standby would lead at once, so under a requested pause it does not get the
// Lease.
Standby ProxiedLease::standby(Time now) const {
  return {*candidate_, evidence_.record(), around_.shim.report(),
          around_.supervisor.campaigns(now) && !candidate_->requests.pause_stands(), intent_.campaign};
}

// Where the elector names itself, the controller's other clients are left alone.
bool ProxiedLease::is_for_keeper(const WaitingCall& call) const {
  const auto& write = call.request.write;
  if (write && (write->deletes || !write->opaque.empty())) return false;
  if (evidence_.has_elector()) return call.request.from_elector;
  return evidence_.is_election() || (write && evidence_.renews(*write));
}

// A write from before this term is no choice of the holder's, and the API server refuses it.
bool ProxiedLease::gives_lease_up(const WaitingCall& call) const {
  const auto& write = call.request.write;
  if (!write || call.process != claimant_ || (write->version != 0 && write->version < first_version_))
    return false;
  return write->deletes || (write->holder && write->holder != candidate_->election.identity());
}

bool ProxiedLease::leads(Time now) const {
  return state_ == State::kept && candidate_->election.term() && claimant_ == around_.permit.process() &&
         around_.permit.confirmed(now, around_.shim, candidate_->election.deadline());
}

// Across a restart of the keeper

void ProxiedLease::restore(Step& step, const LeaseMemory::Entry& entry) {
  evidence_.restore(step.now, entry);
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
          evidence_.exits_on_loss(),
          state_ != State::kept && evidence_.holds() ? evidence_.tenure()->holder : "",
          state_ == State::kept ? candidate_->election.term() : std::nullopt};
}

bool ProxiedLease::is_unused(Time since) const {
  return state_ == State::watched && waiting_.empty() && !evidence_.tenure() && !exit_note_.owed() &&
         evidence_.called_at() <= since;
}

}  // namespace leasekeeper
