#include "keeper/greeting.h"

#include "base/log.h"
#include "base/version.h"

namespace leasekeeper::keeper {
namespace {

void explain_timings(const Settings& settings) {
  const auto& timings = settings.timings;
  const auto max_outage = settings.guard.max_outage;
  if (!settings.policy().needs_permit) {
    const auto restart =
        max_outage > 0s ? "; it is restarted after an outage of over " + format_duration(max_outage) : "";
    return log::info("the controller runs whoever leads and is never paused{}; a failover takes up to {}",
                     restart, format_duration(timings.lease_duration));
  }
  std::string longer = "stops the controller";
  if (settings.guard.on_deadline == OnDeadline::pause) {
    longer = "pauses the controller" + (max_outage > 0s ? ", for up to " + format_duration(max_outage) : "");
  }
  log::info(
      "an API outage of up to about {} passes without a pause, and a longer one {}; "
      "a failover takes up to {} after a crash, and moments after a clean stop",
      format_duration(timings.slack()), longer, format_duration(timings.lease_duration));
}

}  // namespace

void greet(const Options& options, const LeaseName& lease, const kube::Pod& pod) {
  const auto& settings = options.settings;
  if (settings.policy().has_relay) {
    const char* what =
        settings.observe_only
            ? "it only observes: it pauses and restarts nothing, and says what it would have done"
        : settings.keeping == Keeping::none
            ? "the controller's Leases are only watched, and it is never paused"
            : "each of the controller's Leases is watched, and kept through outages once the controller is "
              "known to exit on losing it";
    return log::info("leasekeeper {} is in proxy mode, and {}", version(), what);
  }
  log::info("leasekeeper {} is {}, in {} mode, on the Lease {}", version(), settings.identity,
            name(settings.guard.mode), lease.text());
  explain_timings(settings);
  if (options.cluster.namespace_name.empty() && !pod.namespace_name.empty() &&
      !lease.namespace_name.empty() && lease.namespace_name != pod.namespace_name) {
    log::warn(
        "that namespace is the kubeconfig's, but a controller's own election often uses the pod's, {}; "
        "state it with --namespace, or two may lead",
        pod.namespace_name);
  }
}

}  // namespace leasekeeper::keeper
