#pragma once

#include <map>

#include "core/findings/context.h"
#include "core/proxy/lease_evidence.h"

namespace leasekeeper {

// How one process fares in an election that it holds by itself.
struct Campaign {
  Duration duration{};
  Stopwatch::Mark called;           // when its last call on the Lease began, or else ended
  std::optional<RequestId> awaits;  // the answer to that call
  Time asked_at = long_ago;
  bool is_known = false;  // so it can be told whether the replicas share it

  Time won_at = never;  // never: it has no term, or gave that up by choice
  Time renewed_at = never;
  Duration renews_every{};
  std::string holder;
  bool stumbled = false;  // a call has failed since that renewal
  bool failing = false;   // and for so long that it may have given up
  bool another_led = false;
};

// Those of one process, by Lease.
class Campaigns {
 public:
  struct PastTerm {
    Time won_at;
    Time renewed_at;           // for the last time
    bool another_led = false;  // since
  };

  explicit Campaigns(Context& context) : context_(context) {}

  void on(Time now, const Event& event);
  void observe(Time now, const LeaseName& lease, const LeaseEvidence& evidence, bool is_kept);
  void forget(const LeaseName& lease) {
    failing_.erase(lease);
    all_.erase(lease);
  }

  const std::map<LeaseName, const Campaign*>& failing() const { return failing_; }
  Time lost_term() const;  // when it won a Lease that it may since have lost; otherwise `never`

  std::optional<PastTerm> won_again;  // in this step

 private:
  void observe_term(Time now, Campaign& campaign, const LeaseEvidence& evidence);
  void on_call_over(Time now, const LeaseName& lease, RequestId id);
  bool is_heartbeat(const LeaseName& lease, const LeaseEvidence& evidence) const;

  Context& context_;
  std::map<LeaseName, Campaign> all_;
  std::map<LeaseName, const Campaign*> failing_;
};

}  // namespace leasekeeper
