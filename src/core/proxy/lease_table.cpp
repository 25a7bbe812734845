#include "core/proxy/lease_table.h"

#include <utility>

#include "core/invariant.h"

namespace leasekeeper {
namespace {

constexpr Duration unused_for = 1min;  // before a Lease gives up its place to another
constexpr std::size_t few_leases = 4;  // Up to so many, each has connections of its own.

int rank(const ProxiedLease& lease) {
  using State = ProxiedLease::State;
  return lease.state() == State::kept      ? 3
         : lease.state() != State::watched ? 2
                                           : int(lease.evidence().holds());
}

}  // namespace

// Finding a Lease

LeaseTable::Entry* LeaseTable::find(const LeaseName& name) {
  const auto found = all_.find(name);
  return found != all_.end() ? &found->second : nullptr;
}

LeaseTable::Entry* LeaseTable::find_or_add(Time now, const LeaseName& name) {
  if (auto* found = find(name)) return found;
  for (auto next = all_.begin(); next != all_.end();) {
    auto* entry = &(next++)->second;
    if (entry == main_ || entry->is_listed_ || entry->is_in_line_ ||
        !entry->lease.is_unused(now - unused_for))
      continue;
    sleeping_.erase(entry);
    std::erase_if(callers_, [&](const auto& call) { return call.second == entry; });
    all_.erase(std::prev(next));
  }
  if (all_.size() >= most_leases) return nullptr;
  auto* entry = &all_.try_emplace(name, name, around_).first->second;
  if (main_ == nullptr) main_ = entry;
  return entry;
}

LeaseTable::Entry* LeaseTable::on_answer(Time now, const Answer& answer) {
  queue_.on_answer(now, answer.id, answer.reply.outcome);
  const auto caller = callers_.extract(answer.id);
  return caller ? caller.mapped() : nullptr;
}

LeaseTable::Entry* LeaseTable::on_event(Time now, const WatchEvent& event) {
  queue_.on_answer(now, event.id, Outcome::ok);
  const auto caller = callers_.find(event.id);
  return caller != callers_.end() ? caller->second : nullptr;
}

// Visits

// Decisions about any but the main Lease name it.
void LeaseTable::visit(Step& step, Entry& entry, const Visitor& visitor) {
  list(entry);
  const auto first_action = step.actions.size();
  step.subject = &entry == main_ ? nullptr : &entry.lease.name();
  entry.wake_ = std::min(entry.wake_, step.take_wake_of([&] { visitor(entry); }));
  step.subject = nullptr;
  note_calls(step, entry, first_action);
  recount(entry);
}

void LeaseTable::visit_listed(Step& step, const Visitor& visitor) {
  for (auto* entry : listed_) visit(step, *entry, visitor);
}

void LeaseTable::visit_all(Step& step, const Visitor& visitor) {
  for (auto& [name, entry] : all_) visit(step, entry, visitor);
}

// One that has missed the update does not ask for all its wake-ups anew.
void LeaseTable::list(Entry& entry) {
  if (std::exchange(entry.is_listed_, true)) return;
  listed_.push_back(&entry);
  sleeping_.erase(&entry);
  if (!is_updated_) entry.wake_ = never;
}

void LeaseTable::note_calls(Step& step, Entry& entry, std::size_t first_action) {
  for (auto index = first_action; index < step.actions.size(); ++index) {
    auto& action = step.actions[index];
    if (auto* call = std::get_if<Call>(&action)) {
      callers_[call->id] = &entry;
      if (is_queued(entry)) queue_.on_sent(step.now, *call, entry.lease.timings().retry_period);
    } else if (const auto* watch = std::get_if<Watch>(&action)) {
      callers_[watch->id] = &entry;
    } else if (const auto* cancel = std::get_if<Cancel>(&action)) {
      callers_.erase(cancel->id);
      queue_.on_cancelled(cancel->id);
    }
  }
}

void LeaseTable::recount(Entry& entry) {
  const auto& lease = entry.lease;
  const bool is_kept = lease.state() == ProxiedLease::State::kept;
  const Share share{is_kept ? std::optional(lease.term()->for_permit()) : std::nullopt,
                    lease.evidence().tenure().has_value(), lease.evidence().holds(),
                    is_kept && lease.candidate()->pause_is_requested(around_.shim.report()),
                    lease.term() != nullptr && lease.term()->in_outage()};
  if (share == entry.share_) return;
  const Share last = std::exchange(entry.share_, share);
  if (last.kept) totals_.kept.remove(*last.kept);
  if (share.kept) totals_.kept.add(*share.kept);
  if (last.holds_by_itself) totals_.held_by_itself.erase(&entry);
  if (share.holds_by_itself) totals_.held_by_itself.insert(&entry);
  totals_.held += int(share.kept || share.has_tenure) - int(last.kept || last.has_tenure);
  totals_.tenures += int(share.has_tenure) - int(last.has_tenure);
  totals_.asking_for_pause += int(share.asks_for_pause) - int(last.asks_for_pause);
  totals_.in_outage += int(share.in_outage) - int(last.in_outage);
}

// A step

// The simulation fails if this leaves out something that a Lease acts on, as it does for a lost wake-up.
bool LeaseTable::has_common_changed(Time now) {
  const auto& report = around_.shim.report();
  const auto& permit = around_.permit;
  const auto& pressure = around_.pressure;
  const Common common{report.process,
                      report.state,
                      around_.paused_since,
                      pressure.level(),
                      main_,
                      main_ != nullptr ? rank(main_->lease) : 0,
                      {report.quitting.has_value(), report.program.empty(), around_.shim.stopped(),
                       around_.shim.confirmed(now).responsive, around_.shim_is_missing,
                       permit.term().has_value(), permit.confirmed(now, around_.shim, never),
                       now<permit.bounds().until, around_.writes_are_quiet, around_.supervisor.campaigns(now),
                           around_.held> 1,
                       around_.followed > few_leases, around_.followed >= ProxiedLease::most_followed,
                       pressure.calls().unanswered(now), pressure.controller_is_failing()}};
  return std::exchange(common_, common) != common;
}

// They have missed the update, so the next step lists them again.
void LeaseTable::list_all_on_change(Time now) {
  if (!has_common_changed(now)) return;
  list_all_at_ = long_ago;
  for (auto& [name, entry] : all_) list(entry);
}

ProxiedLease::Fate LeaseTable::update(Step& step) {
  if (main_ != nullptr) list(*main_);
  while (!sleeping_.empty() && (*sleeping_.begin())->wake_ <= step.now) list(**sleeping_.begin());
  if (has_common_changed(step.now) || step.now >= list_all_at_) {
    list_all_at_ = step.now + 1s;
    for (auto& [name, entry] : all_) list(entry);
  }

  auto worst = ProxiedLease::Fate::lives;
  visit_listed(step, [&](Entry& entry) { worst = std::max(worst, entry.lease.update(step)); });
  is_updated_ = true;
  // Pressure may not be asked here. It still follows the main Lease's calls, which may be gone.
  if (main_ != nullptr && rank(main_->lease) < common_.main_rank) {
    for (auto& [name, entry] : all_) list(entry);
  }
  for (auto* entry : listed_) {
    if (rank(entry->lease) > rank(main_->lease)) main_ = entry;
  }
  return worst;
}

bool LeaseTable::is_queued(const Entry& entry) const {
  return &entry != main_ && around_.followed > few_leases;
}

// Whoever finds no room in the queue gets in line, and may turn out to have no call to make.
void LeaseTable::elect(Step& step) {
  using Access = ProxiedLease::Access;
  list_all_on_change(step.now);
  visit_listed(step, [&](Entry& entry) {
    const bool waits = is_queued(entry) && (!line_.empty() || !queue_.has_room());
    entry.lease.elect(step, waits ? Access::none : is_queued(entry) ? Access::shared : Access::own);
    if (waits && entry.lease.candidate() != nullptr && !std::exchange(entry.is_in_line_, true))
      line_.emplace(entry.lease.candidate()->calls.last_sent(), &entry);
  });
  queue_.advance(step, {around_.followed, !line_.empty(), around_.pressure.calls().unanswered(step.now)});
  while (!line_.empty() && (queue_.has_room() || !is_queued(*line_.begin()->second))) {
    auto& next = *line_.extract(line_.begin()).mapped();
    next.is_in_line_ = false;
    visit(step, next,
          [&](Entry& entry) { entry.lease.elect(step, is_queued(entry) ? Access::shared : Access::own); });
  }
}

void LeaseTable::respond(Step& step) {
  list_all_on_change(step.now);
  visit_listed(step, [&](Entry& entry) { entry.lease.respond(step); });
}

// A Lease whose deadline is before what the shim may have waits for a report, so it stays listed.
void LeaseTable::finish(Step& step) {
  is_updated_ = false;
  const Time shims_permit = around_.shim.confirmed(step.now).permit_until;
  std::erase_if(listed_, [&](Entry* entry) {
    const auto* candidate = entry->lease.candidate();
    invariant(entry->lease.state() != ProxiedLease::State::kept ||
                  around_.permit.granted().until <= candidate->election.deadline(),
              "the shim gets no more than any deadline");
    std::vector<Problem> problems;
    entry->lease.add_problems(step.now, problems);
    problems.empty() ? void(totals_.troubled.erase(entry)) : void(totals_.troubled.insert(entry));

    entry->is_listed_ =
        candidate != nullptr && candidate->election.term() && shims_permit > candidate->election.deadline();
    if (entry->is_listed_) {
      step.wake_at(std::exchange(entry->wake_, never));
    } else if (entry->wake_ != never) {
      sleeping_.insert(entry);
    }
    return !entry->is_listed_;
  });
  if (!sleeping_.empty()) step.wake_at((*sleeping_.begin())->wake_);
}

}  // namespace leasekeeper
