#pragma once

#include <utility>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// Whether this replica wants the Lease, or lets others go first.
class Candidacy {
 public:
  explicit Candidacy(const Timings& timings) : timings_(timings) {}

  void yield() { is_yielding_ = true; }
  void step_down(Step& step) {
    step.decide(Decision::Kind::yielded, "a step-down was requested; other replicas go first for " +
                                             format_duration(step_down_wait()));
    is_yielding_ = is_stepping_down_ = true;
  }

  // The wait begins once the leader's process has gone.
  void advance(Step& step, bool leader_lives, bool another_leads) {
    if (is_yielding_ && !leader_lives) {
      is_yielding_ = false;
      campaign_at_ = step.now + (is_stepping_down_ ? step_down_wait() : 2 * timings_.lease_duration);
    }
    if (is_yielding_) return;
    // A step-down has done its job once another replica leads. That one may soon need a successor.
    if (is_stepping_down_ && another_leads) campaign_at_ = long_ago;
    if (step.due_or_wake(campaign_at_) && std::exchange(is_stepping_down_, false) && !another_leads)
      step.decide(Decision::Kind::waiting, "no other replica has taken the Lease, so this one takes it back");
  }

  bool campaigns(Time now) const { return !is_yielding_ && now >= campaign_at_; }

 private:
  // A client-go standby sleeps for up to 2.2 retry periods between two reads.
  Duration step_down_wait() const { return 3 * timings_.retry_period; }

  const Timings& timings_;
  bool is_yielding_ = false;
  bool is_stepping_down_ = false;
  Time campaign_at_ = long_ago;
};

}  // namespace leasekeeper
