#pragma once

#include <functional>
#include <map>

#include "core/actions.h"
#include "keeper/api_access.h"
#include "keeper/controller_probes.h"
#include "keeper/metrics.h"
#include "kube/leases.h"

namespace leasekeeper::keeper {

// Carries out the core's calls, to the API server and to the controller, and turns the results into events.
class Calls {
 public:
  Calls(Loop& loop, const Options& options, ApiAccess& api, Metrics& metrics,
        std::function<void(const Event&)> deliver);

  void start(const Call& call, bool holding);
  void start(const Watch& watch);
  void start(const Probe& probe);
  void start(const Look& look);
  void cancel(CallId id) { under_way_.erase(id); }

  ControllerProbes& probes() { return probes_; }

 private:
  using Done = std::function<void(LeaseReply)>;

  kube::CallHandle call_api(kube::ApiClient& client, const Call& call, bool holding, Done done);
  kube::LeaseClient lease(kube::ApiClient& client, Target target, const LeaseName& named) const;
  void finish(CallId id, const Event& result);

  Loop& loop_;
  const Options& options_;
  ApiAccess& api_;
  Metrics& metrics_;
  std::function<void(const Event&)> deliver_;
  ControllerProbes probes_;
  std::map<CallId, kube::CallHandle> under_way_;
};

}  // namespace leasekeeper::keeper
