#pragma once

#include <functional>

#include "core/actions.h"
#include "keeper/api_access.h"

namespace leasekeeper::keeper {

// Makes HTTP probes of the controller as the kubelet would, and reads its metrics.
class ControllerProbes {
 public:
  using Done = std::function<void(const ProbeResult&)>;

  ControllerProbes(Loop& loop, const Options& options, ApiAccess& api)
      : options_(options), api_(api), http_(loop) {}

  [[nodiscard]] kube::CallHandle start(const Probe& probe, Done done);
  // Of --liveness-url, for the kubelet, whose own timeout decides.
  [[nodiscard]] kube::CallHandle pass_on(const std::vector<std::string>& kubelets_headers, Done done);

 private:
  kube::CallHandle check(kube::HttpRequest request, CallId id, Done done);
  kube::CallHandle scrape(const Probe& probe, Done done);

  const Options& options_;
  ApiAccess& api_;
  kube::HttpClient http_;
};

}  // namespace leasekeeper::keeper
