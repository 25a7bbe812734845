#pragma once

#include <optional>
#include <string>

#include "support/proxy.h"
#include "support/site.h"

namespace leasekeeper::support {

// Real programs built on client-go, without their election flags.
Words kube_scheduler(const std::string& kubeconfig);
Words kube_controller_manager(const std::string& kubeconfig, const std::string& controllers);

// Flags that make either of them campaign for the site's Lease, with the site's timings.
Words election_flags(const Site& site);

// A kube-scheduler that campaigns for the site's Lease with client-go's elector, through its own proxy.
class ClientGoCandidate {
 public:
  // Returns once it campaigns.
  ClientGoCandidate(const Site& site, const std::string& name);

  void start();  // again, killing the previous process and emptying the log
  Process& process() { return *process_; }
  Proxy& proxy() { return proxy_; }

  // By its own log.
  bool has_led() const { return process_->logged("successfully acquired lease"); }
  bool has_lost() const { return process_->logged("failed to renew lease"); }

 private:
  const Site& site_;
  std::string directory_;
  Proxy proxy_;
  std::optional<Process> process_;
};

}  // namespace leasekeeper::support
