#pragma once

#include <set>

#include "core/api/pressure.h"
#include "core/proxy/lease_choice.h"
#include "core/reporting/observer.h"
#include "core/safety/lease_answers.h"
#include "core/safety/write_fence.h"

namespace leasekeeper {

// What proxy mode adds to a replica: it joins the parts that face the relay.
class ProxiedElection {
 public:
  ProxiedElection(Settings& settings, Election& election, const LeaseCalls& calls, Pressure& pressure,
                  const ShimLink& shim)
      : settings_(settings),
        election_(election),
        calls_(calls),
        pressure_(pressure),
        shim_(shim),
        choice_(settings, election),
        answers_(settings.timings, election, calls),
        fence_(settings.timings),
        observer_(settings, election.view(), pressure) {}

  void on(Step& step, const LeaseRequest& request);
  void on(Step&, const LeaseRequestGone& gone) { answers_.on_gone(gone.id); }
  void on(Step&, const WritesDrained& drained) { fence_.on_drained(drained.drain); }
  void on(Step& step, const RelayTraffic& traffic);
  void on(Step& step, const ProtectedLease& remembered) { choice_.restore(step, remembered); }
  void on_lease_call(Step& step, const LeaseCalls::Pending& call, Outcome outcome);

  // True, once, when a leader has stopped renewing.
  bool before_election(Step& step, bool may_campaign);
  void after_election(Step& step, bool may_campaign);

  LeaseAnswers& answers() { return answers_; }
  const LeaseAnswers& answers() const { return answers_; }
  const Observer& observer() const { return observer_; }
  bool knows_lease() const { return choice_.lease().has_value(); }
  bool holds_other_lease() const { return other_.process != 0 && other_.process == shim_.report().process; }
  bool writes_are_quiet() const { return fence_.quiet(); }

  // Why an outage would still cost the controller its Lease; empty if it would not.
  std::string why_unprotected() const;
  bool unprotected_for_long(Time now) const;
  const std::set<std::string>& other_leases() const { return other_leases_; }

 private:
  LeaseAnswers::Situation situation(bool may_campaign) const {
    return {shim_.report(), may_campaign && !stands_aside(), choice_.controller_duration(),
            passed_because_.empty(), stands_aside()};
  }
  // The keeper has no say in the election, which goes on as it would without it.
  bool stands_aside() const { return settings_.observe_only || shim_is_missing_; }
  bool leader_may_remain() const {
    return settings_.form == Form::hook && !settings_.observe_only && shim_.left_a_leader();
  }
  void look_for_shim(Step& step);
  Time overdue_at() const;
  void note_other_lease(const LeaseName& lease, Duration duration);
  void limit_pause(Step& step);

  const Settings& settings_;
  Election& election_;
  const LeaseCalls& calls_;
  Pressure& pressure_;
  const ShimLink& shim_;
  LeaseChoice choice_;
  LeaseAnswers answers_;
  WriteFence fence_;
  Observer observer_;

  Time called_at_ = long_ago;
  Time shim_seen_at_ = long_ago;
  Time shim_due_at_ = never;
  bool shim_is_missing_ = false;
  Time running_since_ = never;
  std::string passed_because_;
  std::set<std::string> other_leases_;
  struct {
    std::uint64_t process = 0;  // the last that wrote one
    Duration duration{};        // the shortest
  } other_;
  Time ran_until_ = long_ago;
  Time dropped_at_ = long_ago;
};

}  // namespace leasekeeper
