#pragma once

#include <optional>

#include "support/api.h"
#include "support/process.h"

namespace leasekeeper::support {

// A real etcd and kube-apiserver with RBAC, on loopback. It needs neither root nor namespaces.
class ControlPlane {
 public:
  // Returns once the API server is ready.
  explicit ControlPlane(Words api_server_flags = {});

  const Api& api() const { return api_; }

  // To kill, stop or continue.
  Process& etcd() { return *etcd_; }
  Process& api_server() { return *api_server_; }

  // Each kills the old process if there is one, and starts another on the same port and data.
  void start_etcd();
  void start_api_server();

  bool ready() const;
  void wait_until_ready();

 private:
  Api api_;
  Words api_server_flags_;
  std::string etcd_url_;
  std::string etcd_peer_url_;
  std::optional<Process> etcd_;
  std::optional<Process> api_server_;
};

// Go programs take seconds of CPU to start, and several at once would starve everything else. Whoever holds
// this descriptor is the only user of the API server who is starting one.
[[nodiscard]] Fd await_turn_to_start(const Api& api);

}  // namespace leasekeeper::support
