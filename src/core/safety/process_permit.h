#pragma once

#include <set>

#include "core/safety/shim_link.h"

namespace leasekeeper {

// The times of a process's kept Leases, in order.
class KeptLeases {
 public:
  struct Lease {
    Permit permit;    // that it alone would give
    Time next_round;  // of its elector's renewals, as in RenewalRounds
    Duration period;

    bool operator==(const Lease&) const = default;
  };

  void add(const Lease& lease);
  void remove(const Lease& lease);
  std::size_t size() const { return deadlines_.size(); }

  Permit bounds() const;
  // The first deadline, or else the last moment before it that is clear of rounds. A wider gap is taken if it
  // ends no sooner than `earliest`.
  Time stop_time(Time last_success, Time earliest) const;
  // How far a pause keeps from every round at best. It is also the shortest permit that a resume is worth.
  Duration most_clearance() const;
  Duration patient_clearance() const;  // for a pause that can wait for a gap that is sure to come

 private:
  Duration least_clearance() const;
  Duration clearance_between(Time from, Time to) const;
  Time last_clear_time(Time time, Duration clearance) const;

  std::multiset<Time> deadlines_, backstops_, rounds_;
  std::multiset<Duration> periods_;
  Time last_round_ = long_ago;  // of any elector
};

// The one permit of a proxied process, over all its kept Leases: it ends with the earliest of their
// deadlines. The shim knows it by the term of the first, for as long as any is kept.
class ProcessPermit {
 public:
  // How the last permit ended.
  enum class End {
    none,       // there has been none
    resigned,   // the controller gave up its last Lease, and runs on
    dismissed,  // it has exited, or is to be killed, while its Leases are still its own
    lost,       // it is to be killed, and somebody else may lead already
  };

  void begin(const Term& term, std::uint64_t process);
  void end(End ending);

  // Works the permit out anew. While `withheld`, a paused process stays so. `last_success` is of the main
  // Lease's calls.
  void advance(Time now, const KeptLeases& leases, bool withheld, Time last_success);

  // Whether the shim has confirmed that it holds the process to a permit that is running, and ends by
  // `deadline`.
  bool confirmed(Time now, const ShimLink& shim, Time deadline) const;

  const std::optional<Term>& term() const { return term_; }
  std::uint64_t process() const { return process_; }
  End ending() const { return ending_; }
  const Permit& bounds() const { return bounds_; }    // what safety allows
  const Permit& granted() const { return granted_; }  // what the shim is told, which may end sooner

 private:
  std::optional<Term> term_;
  std::uint64_t process_ = 0;
  End ending_ = End::none;
  Permit bounds_;
  Permit granted_;
};

}  // namespace leasekeeper
