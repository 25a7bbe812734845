#pragma once

#include <map>

#include "core/proxy/lease_evidence.h"
#include "core/settings.h"
#include "core/step.h"
#include "core/verdicts/finding.h"
#include "core/verdicts/stopwatch.h"

namespace leasekeeper {

// How one process fares in the elections that it holds by itself: whether it has won again what it had lost,
// or has stopped campaigning.
class Campaigns {
 public:
  struct PastTerm {
    Time won_at;
    Time renewed_at;  // for the last time
  };

  Campaigns(const Settings& settings, const Stopwatch& stopwatch)
      : settings_(settings), stopwatch_(stopwatch) {}

  // For each Lease, in every step and before advance(). Gives the last term, once, when it has won again.
  std::optional<PastTerm> observe(Time now, const LeaseName& lease, const LeaseEvidence& evidence,
                                  bool is_kept, const Report& report);
  void on_answer(Time now, const Answer& answer);
  void on_request(const LeaseRequest& request);
  void on_call_over(Time now, RequestId id);
  std::optional<Finding> advance(Step& step);
  void forget(Step& step);

  Time lost_term() const;  // when it won a Lease that it may since have lost; otherwise `never`
  // One that all the replicas campaign for. It has no name until there is one, and outlasts the process.
  const LeaseName& shared_lease() const { return shared_lease_; }

 private:
  struct Campaign {
    bool is_known = false;  // so it can be told whether the replicas share it
    Duration duration{};
    Stopwatch::Mark called;  // when its last call on the Lease began, or else ended
    Time asked_at = long_ago;
    std::optional<RequestId> awaits;  // the answer to that call

    Time won_at = never;  // never: it has no term, or gave that up by choice
    Time renewed_at = never;
    Duration renews_every{};
    bool stumbled = false;  // a call has failed since that renewal
    bool failing = false;   // and for so long that it may have given up

    // The keeper's own reads, once the controller makes none.
    Stopwatch::Mark read;
    std::optional<std::string> renew_time;
    Time unchanged_since = never;
    bool is_leaderless = false;

    void resign() {
      won_at = never;
      renews_every = 0s;
      stumbled = failing = false;
    }
  };

  static std::optional<PastTerm> observe_term(Time now, Campaign& campaign, const LeaseEvidence& evidence);
  bool is_heartbeat(const LeaseName& lease, const LeaseEvidence& evidence) const;

  const Settings& settings_;
  const Stopwatch& stopwatch_;
  std::map<LeaseName, Campaign> campaigns_;
  LeaseName shared_lease_;
  Time forgotten_at_ = long_ago;
  CallId read_ = 0;  // one at a time
  LeaseName read_of_;
};

}  // namespace leasekeeper
