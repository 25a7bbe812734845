#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/text.h"
#include "support/growing_file.h"
#include "support/site.h"

namespace leasekeeper::bench {

struct Traffic {
  int requests = 0;
  int lease_writes = 0;  // refused ones too
};

// The API server's own account of the requests it served.
class Audit {
 public:
  Audit();

  support::Words api_server_flags() const;

  // Everything from the site's service account, and kube-scheduler's calls on the site's Lease.
  Traffic between(const support::Site& site, Time from, Time to);

 private:
  struct Request {
    WallTime received;
    std::string user;
    std::string scheduler_namespace;
    bool is_lease_write = false;
  };

  std::string policy_;
  std::mutex mutex_;
  support::GrowingFile log_;
  std::vector<Request> requests_;
};

}  // namespace leasekeeper::bench
