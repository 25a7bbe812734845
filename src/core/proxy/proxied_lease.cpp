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

// Its states

ProxiedLease::State ProxiedLease::state() const {
  if (!term_) return candidate_ ? State::following : State::watched;
  return term_->is_resigning() ? State::resigning : State::kept;
}

ProxiedLease::Fate ProxiedLease::update(Step& step) {
  const auto& report = around_.shim.report();
  for (auto& call : waiting_) {
    if (!call.process && report.alive()) call.process = report.process;
  }
  evidence_.advance(step, report, name_, around_.held > 1);
  if (candidate_ && candidate_->election.view().record())
    evidence_.on_keepers_record(*candidate_->election.view().record());
  mark_edit_.advance(step, evidence_.habit().needs_write() && !term_ && !bar_to_keeping());
  adjust_timings();
  if (resume_check_.finds_loss(step)) return Fate::is_deposed;

  const bool is_worth_following =
      has_earned_keeping() && !bar_to_keeping() && evidence_.may_show_duration() &&
      !step.due_or_wake(evidence_.called_at() + std::max(longest_silence, 4 * timings().lease_duration));
  if (state() == State::watched && is_worth_following) follow();
  if (state() == State::following && !is_worth_following) stop_following(step);
  if (state() == State::watched) return Fate::lives;

  claim_.intent = {};
  candidate_->take_requests(step, around_.supervisor);
  if (state() == State::following) {
    if (report.process != claim_.process || !report.alive()) claim_.process = no_process;
    has_won(step.now) ? begin_term(candidate_->election.view().version()) : campaign(step.now);
  }
  return term_ ? end_term(term_->update(step, waiting_)) : Fate::lives;
}

void ProxiedLease::follow() {
  candidate_ = std::make_unique<Candidate>(
      settings_, name_, [this](const auto& base, auto term) { return around_.annotate(*this, base, term); });
  ++around_.followed;
}

void ProxiedLease::stop_following(Step& step) {
  claim_.process = no_process;
  if (!candidate_->election.idle()) return;
  candidate_->election.stop(step);
  candidate_.reset();
  --around_.followed;
}

void ProxiedLease::begin_term(std::uint64_t first_version) {
  term_ = std::make_unique<KeptTerm>(*candidate_, evidence_, around_,
                                     KeptTerm::Holder{claim_.process, first_version, claim_.metadata});
  evidence_.on_kept();
}

ProxiedLease::Fate ProxiedLease::end_term(KeptTerm::End end) {
  using End = KeptTerm::End;
  if (end == End::none) return Fate::lives;
  if (end == End::holder_ends) return Fate::is_killed;
  dismiss();
  has_resigned_ |= end == End::resigned || end == End::let_go;
  if (end == End::resigned) candidate_->election.read_again();
  return end == End::lost ? Fate::is_deposed : Fate::lives;
}

void ProxiedLease::dismiss() {
  claim_ = {};
  term_.reset();
}

void ProxiedLease::abandon(Step& step, const std::string& why) {
  dismiss();
  if (candidate_) candidate_->election.abandon(step, why);
}

// When it is kept: it is an election, and the controller would exit if it lost.

std::optional<KeepingReason> ProxiedLease::reason_to_keep() const {
  const auto& given = around_.settings;
  if (evidence_.has_elector()) return KeepingReason::elector;
  if (evidence_.habit().exits()) return KeepingReason::exits_on_loss;
  if (given.lease == name_.name) return KeepingReason::named;
  if (given.lease.empty() && given.keeping == Keeping::every_election) return KeepingReason::every_election;
  return std::nullopt;
}

// A Lease that is not known for an election is followed once it is acquired, and kept from its first renewal
// on.
bool ProxiedLease::has_earned_keeping() const {
  return (evidence_.is_election() || (evidence_.holds() && evidence_.tenure()->duration > 0s)) &&
         reason_to_keep();
}

std::optional<KeepingReason> ProxiedLease::bar_to_keeping() const {
  const auto& given = around_.settings;
  if (given.keeping == Keeping::none) return KeepingReason::pass;
  if (!given.given_namespace.empty() && given.given_namespace != name_.namespace_name)
    return KeepingReason::other_namespace;
  if (!given.refused_flag.empty()) return KeepingReason::refused_flag;
  if (given.observe_only) return KeepingReason::observe_only;
  if (around_.shim_is_missing) return KeepingReason::no_shim;
  if (!candidate_ && around_.followed >= most_followed) return KeepingReason::too_many;
  return std::nullopt;
}

// Events

void ProxiedLease::on_request(Step& step, LeaseRequest request) {
  if (auto& write = request.write; write && !write->deletes) {
    obstacle_ = write->opaque;
    // A patch that only sets the time renews under the name that the Lease has.
    if (!write->holder && !write->renew_time.empty() && state() == State::kept)
      write->holder = candidate_->election.identity();
    if (!write->renew_time.empty() && evidence_.holds()) {
      write->holder = write->holder.value_or(evidence_.tenure()->holder);
      if (write->duration == 0s && write->holder == evidence_.tenure()->holder)
        write->duration = std::min(evidence_.tenure()->duration, longest_proxied_duration);
    }
  }
  evidence_.on_request(step.now, request);
  auto& call = waiting_.emplace_back(WaitingCall{std::move(request), step.now});
  if (!candidate_) return;
  call.in_touch = !candidate_->calls.failing(step.now) && !candidate_->calls.cut_off(step.now);
  // Without a watch, the controller may be the first to see that the Lease has changed.
  if (!term_ && standby(step.now).is_ahead(call)) candidate_->election.read_again();
}

void ProxiedLease::on_gone(RequestId id) {
  std::erase_if(waiting_, [&](const WaitingCall& call) { return call.request.id == id; });
  if (term_) end_term(term_->on_gone(id));
}

void ProxiedLease::on_result(Step& step, const LeaseResult& result) {
  if (result.request.write && result.outcome == Outcome::ok) resume_check_.on_own_write();
  const bool was_kept = state() == State::kept;
  const auto end = term_ ? term_->on_result(step.now, result) : KeptTerm::End::none;
  if (!was_kept && end == KeptTerm::End::none) evidence_.on_result(step.now, result);
  end_term(end);
}

void ProxiedLease::on_strangers_write(Time now, Time held_until) {
  evidence_.on_request(now, {});
  obstacle_ = "its credentials are not the keeper's";
  term_ ? term_->on_strangers_write(now) : resume_check_.on_strangers_write(held_until);
}

void ProxiedLease::on_answer(Step& step, const Answer& answer, Pressure& pressure) {
  const auto mark = [&](Annotations& annotations) {
    evidence_.habit().annotate(annotations, step.calendar.format(step.now));
  };
  if (const auto* record = mark_edit_.on_answer(step, answer, mark)) evidence_.on_keepers_record(*record);
  if (term_) term_->lapse_check().on_answer(step, answer);
  resume_check_.on_answer(step.now, answer);
  if (candidate_) candidate_->on_answer(step, answer, pressure);
}

void ProxiedLease::on_event(Step& step, const WatchEvent& event) {
  if (candidate_) candidate_->election.on_event(step, event);
}

// The next shim counts its processes anew.
void ProxiedLease::on_shim_lost() {
  for (auto& call : waiting_) call.process = no_process;
}

// The keeper's writes

// A term keeps the timings that its permits were worked out with.
void ProxiedLease::adjust_timings() {
  if (evidence_.duration() > 0s && (!candidate_ || candidate_->election.idle()))
    settings_.timings = settings_.given_timings.for_duration(evidence_.duration());
}

// A term that comes too late to be used must not pause a process that has not been told of it.
bool ProxiedLease::has_won(Time now) const {
  const auto& election = candidate_->election;
  return election.term() && claim_.process != no_process && now < election.deadline() &&
         around_.may_begin_term();
}

void ProxiedLease::campaign(Time now) {
  auto& election = candidate_->election;
  auto& intent = claim_.intent;
  const auto& report = around_.shim.report();
  const auto standby = this->standby(now);
  if (!standby.may_campaign || report.state != ControllerState::running || bar_to_keeping()) return;
  for (const auto& call : waiting_) {
    if (call.process != report.process || !is_for_keeper(call)) continue;
    intent.frees_expired |= standby.awaits_vacancy(call) && !evidence_.holds();
    const bool renews = call.request.write && evidence_.renews(*call.request.write);
    if (intent.campaign || !(renews || standby.is_claim(call)) || !election.use_identity(*call.new_holder()))
      continue;
    intent.campaign = true;
    intent.continues_term = renews;
    claim_.process = report.process;
    election.change_metadata("", claim_.metadata = call.request.write->metadata);
  }
}

void ProxiedLease::elect(Step& step, Access access) {
  if (!candidate_) return;
  auto& election = candidate_->election;
  auto& intent = claim_.intent;
  const bool is_resigning = state() == State::resigning;
  intent.keep_term = claim_.process != no_process && !is_resigning;
  intent.renew_now =
      candidate_->requests.needs_write() || (is_being_deleted() && !term_->deletion_is_announced());
  const auto& calls = candidate_->calls;
  intent.polls = access == Access::shared;
  // An outage is probed once for the process: by the main Lease's calls, and on a standby by its elector's.
  intent.makes_no_call =
      access == Access::none ||
      (calls.unanswered(step.now) &&
       ((access == Access::shared && around_.pressure.calls().unanswered(step.now)) ||
        (election.idle() && around_.pressure.is_probed_by_controller(step, calls.last_sent()))));
  intent.holds_renewal = term_ && term_->holds_renewal(step);
  const bool has_ended = election.releasing() || (election.term() && !intent.keep_term);
  // A release would be wrong while the controller may take itself for the holder.
  if (has_ended && evidence_.holds()) election.abandon(step, "the Lease is left to the controller");
  // This is latched, since the next process may have a permit for another Lease before the release is
  // through.
  may_release_ =
      has_ended && !is_resigning &&
      (may_release_ || (has_resigned_ ? around_.no_writes_to_wait_for() : around_.last_leader_is_gone()));

  // The election takes `stopped` as its leave to release, or to campaign.
  auto confirmed = around_.shim.confirmed(step.now);
  confirmed.stopped = election.term() || election.releasing() ? may_release_ : around_.may_begin_term();
  election.advance(step, intent, confirmed);
  has_resigned_ &= election.term() || election.releasing();
  if (term_)
    term_->lapse_check().advance(
        step, !is_resigning && !intent.makes_no_call && step.due_or_wake(election.deadline()),
        candidate_->calls);
}

bool ProxiedLease::is_being_deleted() const {
  return state() == State::kept &&
         std::ranges::any_of(waiting_, [&](const auto& call) { return term_->deletes(call); });
}

// The controller's calls

void ProxiedLease::respond(Step& step) {
  std::erase_if(waiting_, [&](const WaitingCall& call) {
    auto response = term_        ? term_->answer(step, call, has_earned_keeping())
                    : candidate_ ? answer_following(step, call)
                                 : answer_watched(step.now, call);
    if (!response) return false;
    invariant(!response->lease || (term_ && term_->leads(step.now)),
              "a controller is told that it leads only under a permit");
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
  if (!is_for_keeper(call) || bar_to_keeping()) {
    response = answer_watched(step.now, call);
  } else if (evidence_.holds()) {
    // It leads by its own writes, so nothing is refused. A renewal waits only for a term that is in reach.
    const bool in_reach = claim_.intent.continues_term && call.request.write && call.in_touch &&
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

// A controller that runs as a standby would lead at once, so under a requested pause it does not get the
// Lease.
Standby ProxiedLease::standby(Time now) const {
  return {*candidate_, evidence_.record(), around_.shim.report(),
          around_.supervisor.campaigns(now) && !candidate_->requests.pause_stands(), claim_.intent.campaign};
}

// An elector whose writes cannot be answered may lead by those, so its reads are left alone too.
bool ProxiedLease::is_for_keeper(const WaitingCall& call) const {
  return (call.request.write || obstacle_.empty()) && evidence_.is_electors(call.request);
}

// Across a restart of the keeper

void ProxiedLease::restore(Step& step, const LeaseMemory::Entry& entry) {
  evidence_.restore(step.now, entry);
  if (entry.held_as_stranger) resume_check_.on_strangers_write(step.now);
  adjust_timings();
  if (!entry.term || bar_to_keeping()) return;
  evidence_.on_kept();
  follow();
  candidate_->election.use_identity(entry.term->holder);
}

void ProxiedLease::adopt(Step& step, const Term& term, const Report& report) {
  if (!candidate_) return;
  candidate_->election.adopt(step, term, report.until);
  claim_.process = report.process;
  begin_term(0);
}

LeaseMemory::Entry ProxiedLease::memory() const {
  const bool is_kept = state() == State::kept;
  return {
      name_,
      is_kept && !settings_.given_timings.lease_duration ? timings().lease_duration : evidence_.duration(),
      evidence_.has_elector(),
      evidence_.habit().memory(),
      !is_kept && evidence_.holds() ? evidence_.tenure()->holder : "",
      is_kept ? candidate_->election.term() : std::nullopt,
      resume_check_.is_held_as_stranger()};
}

bool ProxiedLease::is_unused(Time since) const {
  return !candidate_ && waiting_.empty() && !evidence_.tenure() && !resume_check_.is_held_as_stranger() &&
         evidence_.habit().memory() == LossRecord{} && evidence_.called_at() <= since;
}

}  // namespace leasekeeper
