#include "core/proxy/proxied_leases.h"

#include <utility>

namespace leasekeeper {
namespace {

using End = ProcessPermit::End;

constexpr int most_checks_at_once = 8;

}  // namespace

ProxiedLeases::ProxiedLeases(const Parts& parts, const Step& step)
    : Leadership(parts),
      around_{parts.settings,
              parts.shim,
              parts.pressure,
              permit_,
              parts.supervisor,
              parts.findings,
              [this, &step](const auto& lease, const auto& base, auto term) {
                return annotate(step, lease, base, term);
              }} {}

// Events

void ProxiedLeases::on(Step& step, const Event& event) {
  std::visit([&](const auto& happened) { on(step, happened); }, event);
}

void ProxiedLeases::on(Step& step, const LeaseRequest& request) {
  called_at_ = step.now;
  auto* found = leases_.find_or_add(step.now, request.lease);
  if (found == nullptr) return void(step.actions.emplace_back(Respond{request.id}));
  leases_.visit(step, *found, [&](Entry& entry) { entry.lease.on_request(step, request); });
}

void ProxiedLeases::on(Step& step, const LeaseRequestGone& gone) {
  if (auto* found = leases_.find(gone.lease))
    leases_.visit(step, *found, [&](Entry& entry) { entry.lease.on_gone(gone.id); });
}

void ProxiedLeases::on(Step& step, const LeaseResult& result) {
  result.outcome == Outcome::failed ? parts_.pressure.on_controller_failure(step.now)
                                    : parts_.pressure.on_controller_answered();
  auto* found = leases_.find(result.request.lease);
  if (found == nullptr) return;
  const auto before = found->lease.evidence().version_known_to(result.request);
  if (result.record && rewinds_.on_lease_read(step, found->lease.name(), before, result.record->version))
    on_rewind(step);
  leases_.visit(step, *found, [&](Entry& entry) {
    entry.lease.on_result(step, result);
    if (parts_.settings.observe_only) entry.observer.on_result(step, result, entry.lease);
  });
}

void ProxiedLeases::on(Step& step, const RelayTraffic& traffic) {
  called_at_ = step.now;
  start_hold_.on_traffic(step.now, traffic);
  braking_.on_traffic(step.now, traffic);
  if (traffic.answered) parts_.pressure.on_controller_answered();
  if (traffic.requests > 0)
    parts_.pressure.on_controller_sample(step.now, traffic.throttled, traffic.slowest_get);
}

void ProxiedLeases::on(Step& step, const StrangersWrite& write) {
  if (auto* found = leases_.find_or_add(step.now, write.lease))
    leases_.visit(step, *found,
                  [&](Entry& entry) { entry.lease.on_strangers_write(step.now, write.held_until); });
}

void ProxiedLeases::on(Step& step, const CollectionSeen& seen) {
  if (rewinds_.on_seen(step, seen)) on_rewind(step);
}

void ProxiedLeases::on_rewind(Step& step) {
  leases_.visit_all(step, [](Entry& entry) { entry.lease.on_rewind(); });
}

void ProxiedLeases::on(Step& step, const RelayNotes& notes) {
  for (const auto& note : notes.watches) {
    rewinds_.on_note(step.now, note);
    if (note.kind == WatchNote::Kind::closed && note.by_informer && note.at > parts_.shim.report().started_at)
      around_.informer_stopped_at = note.at;
  }
}

void ProxiedLeases::on(Step& step, const Answer& answer) {
  start_hold_.on_answer(step, answer);
  braking_.on_answer(step, answer);
  auto* caller = leases_.on_answer(step.now, answer);
  if (caller == nullptr) return;
  // The keeper's view goes back only for a read that was sent after the record that it had.
  const auto& lease = caller->lease;
  const auto version = [&] {
    return lease.candidate() != nullptr ? lease.candidate()->election.view().version() : 0;
  };
  const auto before = version();
  leases_.visit(step, *caller, [&](Entry& entry) { entry.lease.on_answer(step, answer, parts_.pressure); });
  if (rewinds_.on_lease_read(step, lease.name(), before, version())) on_rewind(step);
}

void ProxiedLeases::on(Step& step, const WatchEvent& event) {
  if (auto* caller = leases_.on_event(step.now, event))
    leases_.visit(step, *caller, [&](Entry& entry) { entry.lease.on_event(step, event); });
}

void ProxiedLeases::on(Step& step, const LeaseMemory& memory) {
  Duration longest_grace{};
  for (const auto& stored : memory.leases) {
    auto* found = leases_.find_or_add(step.now, stored.lease);
    if (found == nullptr) continue;
    leases_.visit(step, *found, [&](Entry& entry) { entry.lease.restore(step, stored); });
    longest_grace = std::max(longest_grace, found->lease.timings().grace());
  }
  if (!memory.term) return;
  inherited_ = memory;
  fence_.inherit_writes(step.now + longest_grace);
  // Until the shim has reported, the last keeper's permit counts as one that has ended, so writes are
  // refused.
  permit_.end(End::dismissed);
}

// A term that is not taken up is left out of what the shim is told, which ends it.
void ProxiedLeases::on(Step& step, const Report& report) {
  const auto memory = std::exchange(inherited_, std::nullopt);
  if (!memory || report.term != memory->term) return;
  permit_.begin(*report.term, report.process);
  for (const auto& stored : memory->leases) {
    if (!stored.term) continue;
    auto* found = leases_.find_or_add(step.now, stored.lease);
    if (found == nullptr || found->lease.state() == State::watched) return end_permit(step, End::dismissed);
    leases_.visit(step, *found, [&](Entry& entry) { entry.lease.adopt(step, *stored.term, report); });
  }
}

void ProxiedLeases::on(Step& step, const ShimLost&) {
  if (!parts_.shim.stopped()) abandon(step, shim_is_gone);
  end_permit(step, End::dismissed);
  leases_.visit_all(step, [](Entry& entry) { entry.lease.on_shim_lost(); });
}

// The permit

Supervisor::Situation ProxiedLeases::prepare(Step& step) {
  const auto& report = parts_.shim.report();
  if (report.state == ControllerState::running) running_since_ = std::min(running_since_, step.now);
  step.wake_at(running_since_ + parts_.settings.checks.start_timeout);  // for the problem
  rewinds_.advance(step);
  start_hold_.advance(step, report);

  fence_.wait_out_inherited_writes(step);
  around_.writes_are_quiet = fence_.quiet();
  around_.shim_is_missing = shim_search_.finds_none(step, called_at_);
  if (around_.shim_is_missing) {
    inherited_.reset();
    abandon(step, "no shim runs");
  }
  if (parts_.supervisor.outlasts_kill(step)) abandon(step, outlasted_kill);
  if (term() && (!report.alive() || report.process != permit_.process())) end_permit(step, End::dismissed);
  const bool paused =
      term() && report.term && (report.state == ControllerState::paused || step.due_or_wake(report.until));
  around_.paused_since = paused ? std::min({around_.paused_since, step.now, report.until}) : never;
  update_leases(step);
  dead_connections_.advance(step, parts_.pressure);

  Supervisor::Situation situation{
      .report = report, .term = term(), .permitted = term() && step.now < permit_.bounds().until};
  const auto& totals = leases_.totals();
  around_.held = totals.held;
  situation.is_built_to_exit = around_.followed > 0;
  situation.pause_requested = totals.asking_for_pause > 0;
  situation.another_leads =
      main() != nullptr && main()->candidate() != nullptr && main()->candidate()->another_leads();
  // Taking load off the API server is not worth a Lease that expires meanwhile.
  const bool may_shed = parts_.settings.pause_on_pressure && totals.held_by_itself.empty();
  const bool is_paused = report.state == ControllerState::paused;
  pause_awaits_gap_ = !is_paused && (situation.pause_requested ||
                                     (may_shed && parts_.pressure.level() != PressureLevel::healthy));
  situation.may_pause = is_paused || (pause_awaits_gap_ && is_between_rounds(step));
  return situation;
}

// Whether a pause that can wait would now disturb no elector.
bool ProxiedLeases::is_between_rounds(Step& step) const {
  const Duration clearance = leases_.totals().kept.patient_clearance();
  return std::ranges::all_of(leases_.all(), [&](const auto& one) {
    const auto& lease = one.second.lease;
    return lease.state() != State::kept || lease.term()->rounds().is_clear(step, clearance);
  });
}

void ProxiedLeases::update_leases(Step& step) {
  using Fate = ProxiedLease::Fate;
  const auto worst = leases_.update(step);
  follow_main(step);
  if (worst != Fate::lives) return end_permit(step, worst == Fate::is_deposed ? End::lost : End::dismissed);

  // If any is kept, the main one is.
  const bool keeps_any = leases_.totals().kept.size() > 0;
  if (!keeps_any && term()) permit_.end(End::resigned);
  if (keeps_any && !term())
    permit_.begin(*main()->candidate()->election.term(), parts_.shim.report().process);
}

// One process works for all its Leases, so they all go with it.
void ProxiedLeases::end_permit(Step& step, End ending) {
  if (term()) permit_.end(ending);
  leases_.visit_all(step, [](Entry& entry) { entry.lease.dismiss(); });
}

void ProxiedLeases::abandon(Step& step, const char* why) {
  if (term()) permit_.end(End::lost);
  leases_.visit_all(step, [&](Entry& entry) { entry.lease.abandon(step, why); });
}

void ProxiedLeases::follow_main(Step& step) {
  if (main() == nullptr) return;
  const auto* calls = main()->candidate() != nullptr ? &main()->candidate()->calls : nullptr;
  if (parts_.settings.timings == main()->timings() && parts_.pressure.follows(calls)) return;
  parts_.settings.timings = main()->timings();
  parts_.pressure.follow(calls);
  parts_.pressure.advance(step, true);
}

void ProxiedLeases::advance(Step& step, DesiredState& desired) {
  const auto& totals = leases_.totals();
  leases_.elect(step);
  const bool withheld = withholds_resume(step, desired.want == Want::pause);
  const Time last_success = parts_.pressure.calls().last_success();
  permit_.advance(step.now, totals.kept, withheld, last_success);
  remember(step);
  braking_.advance(step, main_renewals(step));

  // The gate goes first, so that it is open when the controller hears that it leads.
  fence_.advance(step, permit_, parts_.shim, around_.shim_is_missing);
  around_.writes_are_quiet = fence_.quiet();
  leases_.respond(step);

  // A renewal has moved the next round, and perhaps the moment for a pause with it.
  permit_.advance(step.now, totals.kept, withheld, last_success);
  step.wake_at(permit_.granted().until);
  if (pause_awaits_gap_) is_between_rounds(step);  // for its wake-up
  desired.term = term();
  desired.permit = permit_.granted();
  desired.resigned = permit_.ending() == End::resigned;
  desired.holder = holder(step.now);
  desired.awaits_api = totals.in_outage > 0 && !parts_.settings.max_outage_is_given;
  desired.asks_program = totals.tenures > 0;
  leases_.visit_listed(step, [&](Entry& entry) { announce(step, entry); });
  leases_.finish(step);
  if (const auto* candidate = main() != nullptr ? main()->candidate() : nullptr) {
    const auto& view = candidate->election.view();
    desired.transitions = view.record() ? view.record()->term : 0;
    step.wake_at(view.expiry());  // when the holder is no longer known
  }
}

// An observer goes by the controller's own renewals.
std::optional<Braking::Renewals> ProxiedLeases::main_renewals(Step& step) const {
  if (main() == nullptr) return std::nullopt;
  if (main()->state() == State::kept) {
    const auto& [settings, calls, requests, election] = *main()->candidate();
    return {{election.renewed_at(), calls.failing(step.now), calls.priority_level()}};
  }
  const auto& tenure = main()->evidence().tenure();
  if (!parts_.settings.observe_only || !tenure || !main()->has_earned_keeping()) return std::nullopt;
  return {{tenure->renewed_at, step.due_or_wake(tenure->trying_since + main()->timings().retry_period),
           braking_.controllers_lease_level()}};
}

// A paused process resumes only if the Leases that it holds by itself are still its own. They are read once
// nothing else keeps it paused.
bool ProxiedLeases::withholds_resume(Step& step, bool wants_pause) {
  const bool paused = term() && around_.paused_since != never;
  if (!paused) could_resume_since_ = never;
  if (!paused) return false;

  const auto& totals = leases_.totals();
  const bool could_resume = !wants_pause && step.now < totals.kept.bounds().until;
  could_resume_since_ = could_resume ? std::min(could_resume_since_, step.now) : never;
  ResumeCheck::Pause pause{could_resume_since_, could_resume ? most_checks_at_once : 0};
  for (auto* held : totals.held_by_itself) pause.reads_left -= int(held->lease.resume_check().is_reading());
  bool withheld = false;
  for (auto* held : std::vector(totals.held_by_itself.begin(), totals.held_by_itself.end()))
    leases_.visit(step, *held,
                  [&](Entry& entry) { withheld |= entry.lease.resume_check().withholds(step, pause); });
  return withheld;
}

// A Lease that is only watched matters to the next keeper if there is a pause to end.
void ProxiedLeases::remember(Step& step) {
  if (inherited_) return;
  bool changed = std::exchange(remembered_term_, term()) != term();
  for (auto* entry : leases_.listed()) {
    auto& lease = entry->lease;
    const bool is_kept = lease.state() == State::kept;
    const LeaseTable::Remembered now{
        is_kept, lease.state() != State::watched, lease.evidence().habit().memory(),
        term() && !is_kept && lease.evidence().holds(), term() && lease.resume_check().is_held_as_stranger()};
    changed |= std::exchange(entry->remembered, now) != now;
  }
  if (!changed) return;
  LeaseMemory memory{term()};
  for (const auto& [name, entry] : leases_.all()) {
    if (entry.remembered != LeaseTable::Remembered{}) memory.leases.push_back(entry.lease.memory());
  }
  step.actions.emplace_back(std::move(memory));
}

bool ProxiedLeases::is_done() const {
  return std::ranges::all_of(leases_.all(), [](const auto& one) {
    const auto* candidate = one.second.lease.candidate();
    return candidate == nullptr || candidate->is_done();
  });
}

}  // namespace leasekeeper
