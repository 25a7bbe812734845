#pragma once

#include "support/replica.h"

// The controller-runtime operator of tests/operator. It records its first reconcile as "start", and each
// later one as "work".
namespace leasekeeper::support {

// The CRD, the permissions for the site's account, and a Widget "busy" that keeps a leader reconciling.
void install_widgets(Site& site, bool busy = true);
std::string widgets_path(const Site& site);

// It elects on the Lease "controller" with the site's timings, and finds its kubeconfig in $KUBECONFIG.
Words widget_operator(Site& site, const Words& flags = {});
Words operator_in_pod(Site& site);  // the same, in the image of the pod tests

// That operator with nothing beside it, but a proxy of its own for faults.
class StockOperator {
 public:
  StockOperator(Site& site, std::string name, Words flags = {});

  void start();  // again, as the kubelet would
  Process& process() { return *process_; }
  Proxy& proxy() { return proxy_; }

 private:
  Site& site_;
  std::string name_;
  Words flags_;
  std::string directory_;
  Proxy proxy_;
  std::optional<Process> process_;
};

// What a kubeconfig that proxy mode wrote says.
struct RelayAccess {
  explicit RelayAccess(const std::string& kubeconfig);

  // With the token, or with `other_token`, where "none" means no header at all.
  Request request(const std::string& method, const std::string& path, const std::string& body = "",
                  const std::string& other_token = "") const;

  std::string url;
  int port = 0;
  std::string token;
  std::string ca_file;
};

}  // namespace leasekeeper::support
