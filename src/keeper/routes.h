#pragma once

#include <string_view>

#include "keeper/controller_probes.h"
#include "keeper/http_server.h"
#include "keeper/journal.h"
#include "keeper/metrics.h"

namespace leasekeeper::keeper {

struct Sources {
  const Options& options;
  const LeaseName& lease;
  const Status& status;
  const Journal& journal;
  Metrics& metrics;
  std::function<std::vector<LeaseStatus>()> leases;  // in proxy mode, where there may be a thousand
};

Page route(std::string_view path, const Sources& sources);

// The same, and /livez, which has to ask the controller.
kube::CallHandle serve(const PageRequest& request, const Sources& sources, ControllerProbes& probes);

}  // namespace leasekeeper::keeper
