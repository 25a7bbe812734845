#pragma once

#include "core/proxy/side_calls.h"
#include "core/verdicts/finding.h"

namespace leasekeeper {

// Lets the replicas of a proxied controller restart one at a time, with no permission but the controller's
// own: the turn is an annotation on a Lease that they all campaign for. The same write says why, for
// `status`.
class RestartTurn {
 public:
  enum class Need { none, take, keep };

  explicit RestartTurn(const Settings& settings) : settings_(settings) {}

  // `lease` has no name if there is none.
  void advance(Step& step, Need need, const LeaseName& lease, const std::optional<Finding>& finding);
  void on_answer(Step& step, const Answer& answer);

  bool ours(Time now) const { return now < ours_until_ || now >= unguarded_from_; }

 private:
  Duration length() const;
  void wait_at_random(Step& step);
  void note(Step& step, const std::string& evidence);
  void edit(Step& step, Annotations& annotations);

  const Settings& settings_;
  LeaseName lease_;
  SideCall call_{lease_, settings_.timings};
  bool writing_ = false;
  Time next_read_ = long_ago;

  Need need_ = Need::none;
  std::string claim_;  // the annotation's value, while that may be ours
  Time claimed_at_ = long_ago;
  Time ours_until_ = long_ago;
  Time unguarded_from_ = never;  // when it goes ahead without a turn
  bool waits_at_random_ = false;
  std::string others_claim_;
  Time others_claim_ends_ = long_ago;

  std::string evidence_;
  std::string owed_note_;
  Time noted_at_ = long_ago;
};

}  // namespace leasekeeper
