#include "core/safety/process_permit.h"

namespace leasekeeper {

void KeptLeases::add(const Lease& lease) {
  deadlines_.insert(lease.permit.until);
  backstops_.insert(lease.permit.backstop_at);
  rounds_.insert(lease.next_round);
  periods_.insert(lease.period);
}

void KeptLeases::remove(const Lease& lease) {
  deadlines_.extract(lease.permit.until);
  backstops_.extract(lease.permit.backstop_at);
  rounds_.extract(lease.next_round);
  periods_.extract(lease.period);
}

// With many Leases it moves in steps, or the shim and the relay would be told of every renewal.
Permit KeptLeases::bounds() const {
  if (size() == 0) return {never, never};
  const Time until = *deadlines_.begin();
  const Duration cut = size() > 16 && until > Time{} ? until.time_since_epoch() % 100ms : 0s;
  return {until - cut, *backstops_.begin() - cut};
}

// The more electors there are, the less, so that there is always a gap.
Duration KeptLeases::clearance() const {
  return size() == 0 ? 500ms : std::min<Duration>(*periods_.begin() / 3, 500ms) / std::ssize(periods_);
}

Time KeptLeases::stop_time() const {
  const Duration clear = clearance();
  Time time = bounds().until;
  for (auto round = std::reverse_iterator(rounds_.lower_bound(time + clear));
       round != rounds_.rend() && time < *round + clear; ++round)
    time = *round - clear;
  return time;
}

void ProcessPermit::begin(const Term& term, std::uint64_t process) {
  *this = {};
  term_ = term;
  process_ = process;
}

void ProcessPermit::end(End ending) {
  *this = {};
  ending_ = ending;
}

void ProcessPermit::advance(Time now, const KeptLeases& leases, bool withheld) {
  if (!term_) return;
  const Permit bounds = leases.bounds();
  // Every elector begins a round as soon as it is resumed, and must have time to finish it.
  if (bounds.until != bounds_.until)
    too_short_ = now >= granted_.until && bounds.until < now + leases.clearance();
  bounds_ = bounds;
  // The guard measures from `until` to the backstop, so even a permit that grants nothing has a real time.
  if (granted_.until == long_ago) granted_.until = now;
  const Time until =
      withheld || too_short_ ? std::min({granted_.until, bounds.until, now}) : leases.stop_time();
  granted_ = {until, bounds.backstop_at};
}

bool ProcessPermit::confirmed(Time now, const ShimLink& shim, Time deadline) const {
  const auto& report = shim.report();
  return term_ && report.term == term_ && report.process == process_ && report.alive() &&
         report.state != ControllerState::paused && now < std::min(report.until, bounds_.until) &&
         shim.confirmed(now).permit_until <= deadline;
}

}  // namespace leasekeeper
