#include "core/proxy/proxied_leases.h"

#include <utility>

#include "core/invariant.h"

namespace leasekeeper {
namespace {

using End = ProcessPermit::End;

constexpr Duration unused_for = 1min;  // before a Lease gives up its place to another
constexpr int most_checks_at_once = 8;

}  // namespace

ProxiedLeases::ProxiedLeases(const Parts& parts, const Step& step)
    : Leadership(parts),
      around_{parts.settings,
              parts.shim,
              permit_,
              parts.supervisor,
              parts.findings,
              [this, &step](const auto& lease, const auto& base, auto term) {
                return annotate(step, lease, base, term);
              }} {}

// Decisions about any but the main Lease name it.
void ProxiedLeases::for_each(Step& step, const auto& visit) {
  for (auto& [name, entry] : leases_) {
    step.subject = &entry.lease == main_ ? nullptr : &name;
    visit(entry.lease);
  }
  step.subject = nullptr;
}

ProxiedLease* ProxiedLeases::find_or_add(Time now, const LeaseName& name) {
  if (const auto found = leases_.find(name); found != leases_.end()) return &found->second.lease;
  std::erase_if(leases_, [&](const auto& one) {
    const auto& lease = one.second.lease;
    return &lease != main_ && lease.is_unused(now - unused_for);
  });
  if (leases_.size() >= most_leases) return nullptr;
  auto& lease = leases_.try_emplace(name, name, around_).first->second.lease;
  if (main_ == nullptr) main_ = &lease;
  return &lease;
}

// Events

void ProxiedLeases::on(Step& step, const Event& event) {
  std::visit([&](const auto& happened) { on(step, happened); }, event);
}

void ProxiedLeases::on(Step& step, const LeaseRequest& request) {
  called_at_ = step.now;
  if (auto* lease = find_or_add(step.now, request.lease)) return lease->on_request(step, request);
  step.actions.emplace_back(Respond{request.id});
}

void ProxiedLeases::on(Step& step, const LeaseRequestGone& gone) {
  for_each(step, [&](ProxiedLease& lease) { lease.on_gone(gone.id); });
}

void ProxiedLeases::on(Step& step, const LeaseResult& result) {
  if (result.outcome == Outcome::failed) parts_.pressure.on_controller_failure();
  const auto found = leases_.find(result.request.lease);
  if (found == leases_.end()) return;
  auto& entry = found->second;
  const auto before = entry.lease.evidence().version_known_to(result.request);
  if (result.record && rewinds_.on_lease_read(step, found->first, before, result.record->version))
    on_rewind();
  entry.lease.on_result(step, result);
  if (parts_.settings.observe_only) entry.observer.on_result(step, result, entry.lease);
}

void ProxiedLeases::on(Step& step, const RelayTraffic& traffic) {
  called_at_ = step.now;
  start_hold_.on_traffic(step.now, traffic);
  braking_.on_traffic(step.now, traffic);
  if (traffic.requests > 0)
    parts_.pressure.on_controller_sample(step.now, traffic.throttled, traffic.slowest_get);
}

void ProxiedLeases::on(Step& step, const StrangersWrite& write) {
  if (auto* lease = find_or_add(step.now, write.lease)) lease->on_strangers_write(step.now, write.held_until);
}

void ProxiedLeases::on(Step& step, const CollectionSeen& seen) {
  if (rewinds_.on_seen(step, seen)) on_rewind();
}

void ProxiedLeases::on_rewind() {
  for (auto& [name, entry] : leases_) entry.lease.on_rewind();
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
  bool has_rewound = false;
  for_each(step, [&](ProxiedLease& lease) {
    // The keeper's view goes back only for a read that was sent after the record that it had.
    const auto version = [&] {
      return lease.candidate() != nullptr ? lease.candidate()->election.view().version() : 0;
    };
    const auto before = version();
    lease.on_answer(step, answer, parts_.pressure);
    has_rewound |= rewinds_.on_lease_read(step, lease.name(), before, version());
  });
  if (has_rewound) on_rewind();
}

void ProxiedLeases::on(Step& step, const WatchEvent& event) {
  for_each(step, [&](ProxiedLease& lease) { lease.on_event(step, event); });
}

void ProxiedLeases::on(Step& step, const LeaseMemory& memory) {
  Duration longest_grace{};
  for (const auto& entry : memory.leases) {
    auto* lease = find_or_add(step.now, entry.lease);
    if (lease == nullptr) continue;
    lease->restore(step, entry);
    longest_grace = std::max(longest_grace, lease->timings().grace());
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
  for (const auto& entry : memory->leases) {
    if (!entry.term) continue;
    auto* lease = find_or_add(step.now, entry.lease);
    if (lease == nullptr || lease->state() == State::watched) return end_permit(End::dismissed);
    lease->adopt(step, *entry.term, report);
  }
}

void ProxiedLeases::on(Step& step, const ShimLost&) {
  if (!parts_.shim.stopped()) abandon(step, shim_is_gone);
  end_permit(End::dismissed);
  for_each(step, [](ProxiedLease& lease) { lease.on_shim_lost(); });
}

// The permit

Supervisor::Situation ProxiedLeases::prepare(Step& step) {
  const auto& report = parts_.shim.report();
  if (report.state == ControllerState::running) running_since_ = std::min(running_since_, step.now);
  step.wake_at(running_since_ + parts_.settings.checks.start_timeout);  // for the problem
  dead_connections_.advance(step, parts_.pressure);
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
  if (term() && (!report.alive() || report.process != permit_.process())) end_permit(End::dismissed);
  const bool paused =
      term() && report.term && (report.state == ControllerState::paused || step.due_or_wake(report.until));
  around_.paused_since = paused ? std::min({around_.paused_since, step.now, report.until}) : never;
  update_leases(step);

  Supervisor::Situation situation{
      .report = report, .term = term(), .permitted = term() && step.now < permit_.bounds().until};
  bool holds_watched = false;
  around_.held = 0;
  for (const auto& [name, entry] : leases_) {
    const auto& lease = entry.lease;
    holds_watched |= lease.evidence().holds();
    situation.is_built_to_exit |= lease.state() != State::watched;
    around_.held += lease.state() == State::kept || lease.evidence().tenure() ? 1 : 0;
    if (lease.state() == State::kept)
      situation.pause_requested |= lease.candidate()->pause_is_requested(report);
  }
  situation.another_leads =
      main_ != nullptr && main_->candidate() != nullptr && main_->candidate()->another_leads();
  // Taking load off the API server is not worth a Lease that expires meanwhile.
  situation.may_pause =
      report.state == ControllerState::paused ||
      ((situation.pause_requested || (parts_.settings.pause_on_pressure && !holds_watched)) &&
       ProcessPermit::between_rounds(step, kept_leases()));
  return situation;
}

void ProxiedLeases::update_leases(Step& step) {
  using Fate = ProxiedLease::Fate;
  auto worst = Fate::lives;
  for_each(step, [&](ProxiedLease& lease) { worst = std::max(worst, lease.update(step)); });
  choose_main(step);
  if (worst != Fate::lives) return end_permit(worst == Fate::is_deposed ? End::lost : End::dismissed);

  const auto kept = std::find_if(leases_.begin(), leases_.end(),
                                 [](const auto& one) { return one.second.lease.state() == State::kept; });
  if (kept == leases_.end() && term()) permit_.end(End::resigned);
  if (kept != leases_.end() && !term())
    permit_.begin(*kept->second.lease.candidate()->election.term(), parts_.shim.report().process);
}

// One process works for all its Leases, so they all go with it.
void ProxiedLeases::end_permit(End ending) {
  if (term()) permit_.end(ending);
  for (auto& [name, entry] : leases_) entry.lease.dismiss();
}

void ProxiedLeases::abandon(Step& step, const char* why) {
  if (term()) permit_.end(End::lost);
  for_each(step, [&](ProxiedLease& lease) { lease.abandon(step, why); });
}

void ProxiedLeases::choose_main(Step& step) {
  const auto rank = [](const ProxiedLease& lease) {
    return lease.state() == State::kept      ? 3
           : lease.state() != State::watched ? 2
                                             : int(lease.evidence().holds());
  };
  for (const auto& [name, entry] : leases_) {
    if (rank(entry.lease) > rank(*main_)) main_ = &entry.lease;
  }
  if (main_ == nullptr) return;
  const auto* calls = main_->candidate() != nullptr ? &main_->candidate()->calls : nullptr;
  if (parts_.settings.timings == main_->timings() && parts_.pressure.follows(calls)) return;
  parts_.settings.timings = main_->timings();
  parts_.pressure.follow(calls);
  parts_.pressure.advance(step, true);
}

void ProxiedLeases::advance(Step& step, DesiredState& desired) {
  for_each(step, [&](ProxiedLease& lease) { lease.elect(step, parts_.pressure.calls()); });
  const bool withheld = withholds_resume(step, desired.want == Want::pause);
  permit_.advance(step.now, kept_leases(), withheld);
  remember(step);
  braking_.advance(step, main_renewals(step));

  // The gate goes first, so that it is open when the controller hears that it leads.
  fence_.advance(step, permit_, parts_.shim, around_.shim_is_missing);
  around_.writes_are_quiet = fence_.quiet();
  for_each(step, [&](ProxiedLease& lease) { lease.respond(step); });

  // A renewal has moved the next round, and perhaps the moment for a pause with it.
  const auto kept = kept_leases();
  permit_.advance(step.now, kept, withheld);
  for (const auto& lease : kept)
    invariant(permit_.granted().until <= lease.deadline, "the shim gets no more than any deadline");
  step.wake_at(permit_.granted().until);
  ProcessPermit::between_rounds(step, kept);  // for its wake-up
  desired.term = term();
  desired.permit = permit_.granted();
  desired.resigned = permit_.ending() == End::resigned;
  desired.holder = holder(step.now);
  for (auto& [name, entry] : leases_) {
    desired.awaits_api |= entry.lease.term() != nullptr && entry.lease.term()->in_outage() &&
                          !parts_.settings.max_outage_is_given;
    desired.asks_program |= entry.lease.evidence().tenure().has_value();
    announce(step, entry);
  }
  if (const auto* candidate = main_ != nullptr ? main_->candidate() : nullptr) {
    const auto& view = candidate->election.view();
    desired.transitions = view.record() ? view.record()->term : 0;
    step.wake_at(view.expiry());  // when the holder is no longer known
  }
}

std::vector<ProcessPermit::KeptLease> ProxiedLeases::kept_leases() const {
  std::vector<ProcessPermit::KeptLease> kept;
  for (const auto& [name, entry] : leases_) {
    if (entry.lease.state() == State::kept) kept.push_back(entry.lease.term()->for_permit());
  }
  return kept;
}

// An observer goes by the controller's own renewals.
std::optional<Braking::Renewals> ProxiedLeases::main_renewals(Step& step) const {
  if (main_ == nullptr) return std::nullopt;
  if (main_->state() == State::kept) {
    const auto& [settings, calls, requests, election] = *main_->candidate();
    return {{election.renewed_at(), calls.failing(step.now), calls.priority_level()}};
  }
  const auto& tenure = main_->evidence().tenure();
  if (!parts_.settings.observe_only || !tenure || !main_->has_earned_keeping()) return std::nullopt;
  return {{tenure->renewed_at, step.due_or_wake(tenure->trying_since + main_->timings().retry_period),
           braking_.controllers_lease_level()}};
}

// A paused process resumes only if the Leases that it holds by itself are still its own. They are read once
// nothing else keeps it paused.
bool ProxiedLeases::withholds_resume(Step& step, bool wants_pause) {
  const bool paused = term() && around_.paused_since != never;
  if (!paused) could_resume_since_ = never;
  if (!paused) return false;

  const auto kept = kept_leases();
  const bool could_resume = !wants_pause && std::all_of(kept.begin(), kept.end(), [&](const auto& lease) {
    return step.now < lease.deadline;
  });
  could_resume_since_ = could_resume ? std::min(could_resume_since_, step.now) : never;
  ResumeCheck::Pause pause{could_resume_since_, could_resume ? most_checks_at_once : 0};
  for (auto& [name, entry] : leases_) pause.reads_left -= int(entry.lease.resume_check().is_reading());
  bool withheld = false;
  for (auto& [name, entry] : leases_) withheld |= entry.lease.resume_check().withholds(step, pause);
  return withheld;
}

// A Lease that is only watched matters to the next keeper if there is a pause to end.
void ProxiedLeases::remember(Step& step) {
  if (inherited_) return;
  bool changed = std::exchange(remembered_term_, term()) != term();
  for (auto& [name, entry] : leases_) {
    const auto& lease = entry.lease;
    const bool is_kept = lease.state() == State::kept;
    const Remembered now{is_kept, lease.state() != State::watched, lease.evidence().habit().memory(),
                         term() && !is_kept && lease.evidence().holds(),
                         term() && entry.lease.resume_check().is_held_as_stranger()};
    changed |= std::exchange(entry.remembered, now) != now;
  }
  if (!changed) return;
  LeaseMemory memory{term()};
  for (const auto& [name, entry] : leases_) {
    if (entry.remembered != Remembered{}) memory.leases.push_back(entry.lease.memory());
  }
  step.actions.emplace_back(std::move(memory));
}

bool ProxiedLeases::is_done() const {
  return std::all_of(leases_.begin(), leases_.end(), [](const auto& one) {
    const auto* candidate = one.second.lease.candidate();
    return candidate == nullptr || candidate->is_done();
  });
}

}  // namespace leasekeeper
