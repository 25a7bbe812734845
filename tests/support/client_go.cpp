#include "support/client_go.h"

#include "support/control_plane.h"
#include "support/files.h"

namespace leasekeeper::support {

Words kube_scheduler(const std::string& kubeconfig) {
  return {"kube-scheduler", "--kubeconfig=" + kubeconfig, "--secure-port=0"};
}

Words kube_controller_manager(const std::string& kubeconfig, const std::string& controllers) {
  return {"kube-controller-manager", "--kubeconfig=" + kubeconfig, "--secure-port=0",
          "--controllers=" + controllers};
}

Words election_flags(const Site& site) {
  return {"--leader-elect-resource-namespace=" + site.name_space(),
          "--leader-elect-resource-name=" + site.lease_name(),
          "--leader-elect-lease-duration=" + format_duration(site.timings().lease_duration),
          "--leader-elect-renew-deadline=" + format_duration(site.timings().renew_deadline),
          "--leader-elect-retry-period=" + format_duration(site.timings().retry_period)};
}

ClientGoCandidate::ClientGoCandidate(const Site& site, const std::string& name)
    : site_(site), directory_(make_directory(site.directory() + "/" + name)), proxy_(site.api().port()) {
  start();
}

void ClientGoCandidate::start() {
  const Api& api = site_.api();
  const Fd turn = await_turn_to_start(api);
  const auto kubeconfig = api.write_kubeconfig(directory_ + "/kubeconfig", proxy_.url(), api.admin_token());
  process_.emplace(Launch{.command = kube_scheduler(kubeconfig) + election_flags(site_),
                          .log = write_file(directory_ + "/kube-scheduler.log", "")});
  eventually("kube-scheduler campaigns", [this] { return process_->logged("attempting to acquire"); });
}

}  // namespace leasekeeper::support
