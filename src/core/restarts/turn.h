#pragma once

#include "core/api/side_call.h"
#include "core/restarts/turn_store.h"

namespace leasekeeper {

// Lets one replica at a time restart its controller. Another replica's turn is over once it has been seen to
// stand for its whole length, so no clocks are compared.
class Turn {
 public:
  enum class Need { none, take, keep };

  explicit Turn(const Settings& settings) : settings_(settings) {}

  // `shared_lease` is where an annotation can go. It has no name if there is none.
  void advance(Step& step, Need need, const LeaseName& shared_lease);
  void on_answer(Step& step, const Answer& answer);

  // Also where turns cannot be taken, after a random wait: that must not keep a stuck controller in place.
  bool is_ours(Time now) const { return now < ours_until_ || now >= unguarded_from_; }
  // It has not changed hands for longer than any restart takes: it is kept, or cannot be written.
  bool is_stalled(Time now) const { return now >= stalled_from_; }
  // Whether the restart before ours was under way when an outage began, and so may have caused it.
  bool explains(Time outage) const { return seen_.began <= outage && outage <= seen_.ended; }

 private:
  void on_record(Step& step, const std::optional<LeaseRecord>& record);
  void write(Step& step);
  void scatter(Step& step, const std::string& why);
  bool names_us() const { return !claim_.empty() && seen_.name == claim_; }

  const Settings& settings_;
  const TurnStore store_{settings_};
  LeaseName lease_;
  SideCall call_{lease_, settings_.timings, store_.has_own_lease() ? Target::restart_lock : Target::lease};
  Need need_ = Need::none;

  std::optional<LeaseRecord> record_;
  bool was_just_read_ = false;
  TurnStore::Claim seen_;
  Time seen_until_ = long_ago;  // when that claim runs out
  Time next_read_ = long_ago;

  std::string claim_;  // while it may be ours. The time alone will not do: two can claim in one microsecond.
  Time claimed_at_ = long_ago;
  Time ours_until_ = long_ago;
  Time unguarded_from_ = never;
  Time stalled_from_ = never;
  bool has_complained_ = false;
};

}  // namespace leasekeeper
