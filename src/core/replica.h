#pragma once

#include <string>

#include "core/election.h"
#include "core/requests.h"
#include "core/shim_link.h"
#include "core/supervisor.h"

namespace leasekeeper {

struct Status {
  std::string identity;
  bool leader = false;   // has a term, though perhaps paused
  bool leading = false;  // and its deadline has not passed
  bool ready = false;
  bool api_works = false;
  bool wants_eviction = false;
  std::string holder;  // empty once what we know has expired
  std::int32_t term = 0;
  Duration lease_duration{};
  std::optional<Duration> renewal_age;
  PressureLevel pressure = PressureLevel::healthy;
  ControllerState state = ControllerState::absent;
  int pid = 0;
  int restarts_in_a_row = 0;
  double controller_throttled = 0;
};

// The keeper's core: every decision of one replica, as a pure state machine.
class Replica {
 public:
  Replica(Settings settings, Calendar calendar, std::uint32_t seed);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  // The actions are to be done in order, and are valid until the next step. A Tick is owed at wake().
  const std::vector<Action>& step(Time now, const Event& event);
  Time wake() const { return step_.wake; }

  Status status(Time now) const;
  const std::optional<Term>& term() const { return election_.term(); }

 private:
  void on(const Tick&) {}
  void on(const Shutdown&);
  void on(const Answer& answer);
  void on(const WatchEvent& event);
  void on(const Report& report);
  void on(const ShimLost&);

  void advance();
  Order supervise();
  Election::Stance stance() const;
  void finish_if_done();
  Annotations annotate(const std::optional<LeaseRecord>& base, std::int32_t term) const;
  bool ready(Time now) const;
  std::string_view holder(Time now) const;

  const Settings settings_;
  Step step_;
  Contact contact_;
  Election election_;
  Pressure pressure_;
  Checks checks_;
  Turn turn_;
  Supervisor supervisor_;
  Requests requests_;
  ShimLink shim_;

  std::optional<Time> leave_by_;  // set once the keeper is on its way out
  bool shim_has_exited_ = false;  // in the wrapper form, where no other follows
};

}  // namespace leasekeeper
