#pragma once

#include "core/proxy/proxied_lease.h"

namespace leasekeeper {

// For --observe-only: says what an outage would have meant for a Lease that would have been kept.
class Observer {
 public:
  void on_result(Step& step, const LeaseResult& result, const ProxiedLease& lease);
  void advance(Step& step, const Report& report, const ProxiedLease& lease, Time last_answer);

 private:
  void end_outage(Step& step);

  Time pause_at_ = never;  // unless the controller renews before
  bool failing_ = false;
  Time exited_at_ = never;
};

}  // namespace leasekeeper
