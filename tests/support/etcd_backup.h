#pragma once

#include <csignal>

#include "support/control_plane.h"

namespace leasekeeper::support {

// A copy of etcd's data, as it is when this is made.
class EtcdBackup {
 public:
  explicit EtcdBackup(ControlPlane& control_plane) : control_plane_(control_plane) {
    control_plane.etcd().signal(SIGSTOP);
    must_run({"cp", "--archive", "--no-target-directory", data_, copy_});
    control_plane.etcd().signal(SIGCONT);
  }

  // With no revision bump. Returns once the API server is ready again.
  void restore() {
    for (Process* server : {&control_plane_.api_server(), &control_plane_.etcd()}) {
      server->signal(SIGKILL);
      server->wait();
    }
    must_run({"rm", "--recursive", data_});
    must_run({"mv", copy_, data_});
    control_plane_.start_etcd();
    control_plane_.start_api_server();
    control_plane_.wait_until_ready();
  }

 private:
  ControlPlane& control_plane_;
  const std::string data_ = control_plane_.api().directory() + "/etcd";
  const std::string copy_ = data_ + ".backup";
};

}  // namespace leasekeeper::support
