#pragma once

#include "core/safety/election.h"

namespace leasekeeper {

// Which of the controller's Leases is protected, and with which timings. It is the first that the controller
// acquires. Until then it is the first that it reads, because a standby has to watch a Lease to know when it
// expires.
class LeaseChoice {
 public:
  // It sets the Lease's name and the timings in `settings`.
  LeaseChoice(Settings& settings, Election& election)
      : settings_(settings), election_(election), wanted_{settings.given_namespace, settings.lease} {}

  // Until the shim has reported, it may have a term on the Lease that was restored.
  bool protects(Step& step, const LeaseRequest& request, bool shim_has_reported);
  void restore(Step& step, const ProtectedLease& remembered);
  void advance(Step& step);

  const std::optional<LeaseName>& lease() const { return lease_; }
  Duration controller_duration() const {
    return duration_ > 0s ? duration_ : settings_.timings.lease_duration;
  }
  bool may_protect(const LeaseName& lease) const;

 private:
  void use(Step& step, const LeaseName& lease, Duration duration);

  Settings& settings_;
  Election& election_;
  const LeaseName wanted_;  // by flags; each part may be empty
  std::optional<LeaseName> lease_;
  Duration duration_{};
  bool duration_is_stated_ = false;  // by the controller, and not merely read from the Lease
  bool final_ = false;
};

}  // namespace leasekeeper
