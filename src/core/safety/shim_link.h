#pragma once

#include <deque>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// What the keeper knows of the shim. The shim may be stopped at any moment and read old messages later, so a
// message that it has not confirmed counts as one that it may yet act on.
class ShimLink {
 public:
  // The defaults are those of a controller that needs no permit.
  struct Confirmed {
    bool responsive = true;
    bool stopped = true;           // nothing works under a term, and no message under way can change that
    Time permit_until = long_ago;  // the furthest `until` that the shim has, or may yet receive
  };

  explicit ShimLink(const Settings& settings) : timings_(settings.timings), policy_(settings.policy()) {}

  void on_report(const Report& report);
  void on_lost();

  // Sends it if it is new. An unchanged one is repeated now and then, to see that the shim answers.
  void send(Step& step, DesiredState desired);

  const Report& report() const { return report_; }  // `absent` while no shim is connected
  bool connected() const { return report_.state != ControllerState::absent; }
  Confirmed confirmed(Time now) const;
  bool stopped() const;
  bool left_a_leader() const { return !connected() && left_a_leader_; }  // of which some process may remain

 private:
  struct Unconfirmed {
    std::uint64_t sequence = 0;
    Time sent;
    Time until;
    bool has_term = false;
  };

  Duration heartbeat() const { return std::min<Duration>(timings_.retry_period * 3 / 2, 30s); }

  const Timings& timings_;
  const Policy policy_;
  Report report_;
  bool stopped_when_lost_ = false;
  bool left_a_leader_ = false;
  DesiredState last_desired_;
  Time last_sent_ = long_ago;
  std::deque<Unconfirmed> unconfirmed_;
};

}  // namespace leasekeeper
