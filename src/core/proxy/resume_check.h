#pragma once

#include "core/api/side_call.h"
#include "core/proxy/lease_evidence.h"
#include "core/proxy/surroundings.h"

namespace leasekeeper {

// A Lease that the process holds by itself is not renewed while it is paused for another. It may carry on
// only if that Lease is still its own.
class ResumeCheck {
 public:
  struct Pause {
    Time could_end_since;  // but for these checks
    int reads_left;
  };

  ResumeCheck(const LeaseName& lease, const Timings& timings, const LeaseEvidence& evidence,
              const Surroundings& around)
      : lease_(lease), timings_(timings), evidence_(evidence), around_(around) {}

  void on_answer(Time now, const Answer& answer);
  void on_own_write() { on_probation_until_ = long_ago; }
  // The keeper does not have a stranger's credentials, so of that lock it knows only when it expires.
  void on_strangers_write(Time held_until) { strangers_lock_until_ = held_until; }

  bool finds_loss(Step& step);               // true, once, when the process must not run again
  bool withholds(Step& step, Pause& pause);  // true while it has to stay paused

  bool is_reading() const { return call_.busy(); }
  bool is_held_as_stranger() const { return strangers_lock_until_ != long_ago; }

 private:
  bool finds_other_holder(Step& step);
  bool strangers_lock_expires(Step& step);

  const LeaseName& lease_;
  const Timings& timings_;
  const LeaseEvidence& evidence_;
  const Surroundings& around_;
  SideCall call_{lease_, timings_};
  Time confirmed_at_ = long_ago;
  bool read_shows_loss_ = false;
  Time on_probation_until_ = long_ago;  // after a pause, until the controller has renewed the Lease by itself
  Time strangers_lock_until_ = long_ago;
};

}  // namespace leasekeeper
