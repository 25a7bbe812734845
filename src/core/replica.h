#pragma once

#include <string>

#include "core/proxy/proxied_election.h"
#include "core/reporting/status.h"
#include "core/restarts/requests.h"
#include "core/restarts/rollout.h"
#include "core/restarts/supervisor.h"
#include "core/safety/election.h"
#include "core/safety/shim_link.h"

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
  const std::optional<Term>& term() const { return election_.term(); }

 private:
  void on(const Tick&) {}
  void on(const Shutdown&);
  void on(const Answer& answer);
  void on(const WatchEvent& event);
  void on(const ProbeResult& result) { checks_.on_result(step_, result); }
  void on(const Report& report);
  void on(const ShimLost&);
  void on(const auto& from_relay) {
    if (proxy_) proxy_->on(step_, from_relay);
  }

  void advance();
  DesiredState supervise();
  bool may_campaign() const;
  Permit permit() const;
  Election::Intent intent() const;
  ShimLink::Confirmed confirmed(Time now) const;
  void finish_if_done();
  void check_invariants() const;
  Annotations annotate(const std::optional<LeaseRecord>& base, std::optional<std::int32_t> term) const;

  // In reporting/status.cpp.
  std::vector<Problem> problems(Time now) const;
  void announce_problems();
  std::string_view why_not_ready(Time now) const;  // empty if it is ready
  std::string_view holder(Time now) const;

  Settings settings_;  // proxy mode sets the Lease and the timings
  Step step_;
  LeaseCalls calls_;
  Election election_;
  Pressure pressure_;
  Checks checks_;
  RestartLock lock_;
  Supervisor supervisor_;
  Requests requests_;
  Rollout rollout_{settings_};
  ShimLink shim_;
  std::optional<ProxiedElection> proxy_;

  std::map<Problem::Reason, std::string> announced_;
  std::optional<Time> leave_by_;  // set once the keeper is on its way out
  bool shim_has_exited_ = false;  // in the wrapper form, where no other follows
};

}  // namespace leasekeeper
