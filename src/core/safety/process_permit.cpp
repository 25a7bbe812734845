#include "core/safety/process_permit.h"

namespace leasekeeper {

void KeptLeases::add(const Lease& lease) {
  deadlines_.insert(lease.permit.until);
  backstops_.insert(lease.permit.backstop_at);
  rounds_.insert(lease.next_round);
  periods_.insert(lease.period);
  last_round_ = std::max(last_round_, lease.next_round - lease.period);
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

// While calls still succeed, the renewal may yet come in time, and a pause would be too short to end a round.
// So none is begun sooner for the sake of a wider gap.
Time KeptLeases::stop_time(Time last_success, Time earliest) const {
  const Time until = bounds().until;
  if (size() == 0) return until;
  const bool is_only_slow = last_success > until - 2 * *periods_.begin();
  const Time from = std::max(earliest, until - 2 * most_clearance());
  return last_clear_time(until, is_only_slow ? least_clearance() : clearance_between(from, until));
}

Duration KeptLeases::most_clearance() const {
  return size() == 0 ? 500ms : std::min<Duration>(*periods_.begin() / 3, 500ms);
}

// Half of what the coming period offers, so that the gap is not missed by a moment.
Duration KeptLeases::patient_clearance() const {
  if (size() == 0) return most_clearance();
  const Time known_until = last_round_ + *periods_.begin() - most_clearance();
  return std::max(clearance_between(last_round_, known_until) / 2, least_clearance());
}

// The more electors there are, the less, so that there is always a gap.
Duration KeptLeases::least_clearance() const { return most_clearance() / std::ssize(periods_); }

// With hundreds of electors the least is no more than a round takes, so a wider gap is taken if there is one.
Duration KeptLeases::clearance_between(Time from, Time to) const {
  Duration clearance = most_clearance();
  while (clearance > least_clearance() &&
         last_clear_time(to, clearance) < std::max(from, last_round_ + clearance))
    clearance = std::max(clearance / 2, least_clearance());
  return clearance;
}

Time KeptLeases::last_clear_time(Time time, Duration clearance) const {
  for (auto round = std::reverse_iterator(rounds_.lower_bound(time + clearance));
       round != rounds_.rend() && time < *round + clearance; ++round)
    time = *round - clearance;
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

void ProcessPermit::advance(Time now, const KeptLeases& leases, bool withheld, Time last_success) {
  if (!term_) return;
  const Permit bounds = leases.bounds();
  // Every elector begins a round as soon as it is resumed, and must have time to finish it.
  const bool too_short = now >= granted_.until && bounds.until < now + leases.most_clearance();
  bounds_ = bounds;
  // The guard measures from `until` to the backstop, so even a permit that grants nothing has a real time.
  if (granted_.until == long_ago) granted_.until = now;
  const Time until = withheld || too_short ? std::min({granted_.until, bounds.until, now})
                                           : leases.stop_time(last_success, std::min(granted_.until, now));
  granted_ = {until, bounds.backstop_at};
}

bool ProcessPermit::confirmed(Time now, const ShimLink& shim, Time deadline) const {
  const auto& report = shim.report();
  return term_ && report.term == term_ && report.process == process_ && report.alive() &&
         report.state != ControllerState::paused && now < std::min(report.until, bounds_.until) &&
         shim.confirmed(now).permit_until <= deadline;
}

}  // namespace leasekeeper
