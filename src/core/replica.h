#pragma once

#include <memory>
#include <string>

#include "core/leadership.h"
#include "core/reporting/finding_post.h"

namespace leasekeeper {

// The keeper's core: every decision of one replica, as a pure state machine. It has no clock,
// socket or thread: an event and the time go in, and actions come out.
class Replica {
 public:
  Replica(Settings settings, Calendar calendar, std::uint32_t seed);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  // The actions are to be done in order, and are valid until the next step. A Tick is owed at wake().
  const std::vector<Action>& step(Time now, const Event& event);
  Time wake() const { return step_.next(); }

  Status status(Time now) const;
  std::vector<LeaseStatus> leases(Time now) const { return leadership_->leases(now); }  // in proxy mode
  const std::optional<Term>& term() const { return leadership_->term(); }

 private:
  void on(const Shutdown&);
  void on(const Answer& answer);
  void on(const RelayTraffic& traffic);
  void on(const Report& report);
  void on(const ShimLost&);
  void on(const auto& /*for_the_leadership_alone*/) {}

  void advance();
  void finish_if_done();

  // In reporting/status.cpp.
  std::vector<Problem> problems(Time now) const;
  void announce_problems();
  std::string_view why_not_serving() const;  // empty if the controller is

  Settings settings_;  // in proxy mode the timings follow the main Lease
  Step step_;
  Pressure pressure_{settings_};
  ShimLink shim_{settings_};
  Turn turn_{settings_};
  Findings findings_{settings_, pressure_, shim_, turn_};
  FindingPost post_{findings_};
  Supervisor supervisor_{settings_, pressure_, findings_};
  Interruptions interruptions_{settings_, pressure_};
  std::unique_ptr<Leadership> leadership_;

  std::map<Problem::Reason, std::string> announced_;
  std::optional<Time> leave_by_;  // set once the keeper is on its way out
  bool shim_has_exited_ = false;  // in the wrapper form, where no other follows
};

}  // namespace leasekeeper
