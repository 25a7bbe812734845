#include "core/safety/process_permit.h"

namespace leasekeeper {
namespace {

using KeptLeases = std::span<const ProcessPermit::KeptLease>;

// How far a pause keeps from every round. The more electors there are, the less, so that there is always a
// gap.
Duration clearance(KeptLeases leases) {
  Duration least = 500ms;
  for (const auto& lease : leases) least = std::min(least, lease.rounds->period() / 3);
  return least / std::max<std::ptrdiff_t>(std::ssize(leases), 1);
}

// The deadline, or else the last moment before it that is clear of the rounds to come.
Time stop_time(Time deadline, KeptLeases leases) {
  std::vector<Time> rounds;
  for (const auto& lease : leases) rounds.push_back(lease.rounds->next());
  std::sort(rounds.rbegin(), rounds.rend());
  const Duration clear = clearance(leases);
  for (const Time round : rounds) {
    if (deadline < round + clear) deadline = std::min(deadline, round - clear);
  }
  return deadline;
}

}  // namespace

void ProcessPermit::begin(const Term& term, std::uint64_t process) {
  *this = {};
  term_ = term;
  process_ = process;
}

void ProcessPermit::end(End ending) {
  *this = {};
  ending_ = ending;
}

void ProcessPermit::advance(Time now, KeptLeases leases, bool withheld) {
  if (!term_) return;
  Permit bounds{never, never};
  for (const auto& lease : leases) {
    bounds.until = std::min(bounds.until, lease.deadline);
    bounds.backstop_at = std::min(bounds.backstop_at, lease.deadline + lease.grace);
  }
  // Every elector begins a round as soon as it is resumed, and must have time to finish it.
  if (bounds.until != bounds_.until)
    too_short_ = now >= granted_.until && bounds.until < now + clearance(leases);
  bounds_ = bounds;
  // The guard measures from `until` to the backstop, so even a permit that grants nothing has a real time.
  if (granted_.until == long_ago) granted_.until = now;
  const Time until = withheld || too_short_ ? std::min({granted_.until, bounds.until, now})
                                            : stop_time(bounds.until, leases);
  granted_ = {until, bounds.backstop_at};
}

bool ProcessPermit::between_rounds(Wakeup& step, KeptLeases leases) {
  const Duration clear = clearance(leases);
  return std::all_of(leases.begin(), leases.end(),
                     [&](const KeptLease& lease) { return lease.rounds->is_clear(step, clear); });
}

bool ProcessPermit::confirmed(Time now, const ShimLink& shim, Time deadline) const {
  const auto& report = shim.report();
  return term_ && report.term == term_ && report.process == process_ && report.alive() &&
         report.state != ControllerState::paused && now < std::min(report.until, bounds_.until) &&
         shim.confirmed(now).permit_until <= deadline;
}

}  // namespace leasekeeper
