#pragma once

#include <functional>
#include <string>

#include "core/lease.h"
#include "kube/api.h"
#include "kube/names.h"
#include "kube/watch_stream.h"

namespace leasekeeper::kube {

// One named Lease.
class LeaseClient {
 public:
  LeaseClient(ApiClient& api, std::string namespace_name, std::string name);

  [[nodiscard]] CallHandle read(CallOptions options, std::function<void(LeaseReply)> on_done);
  [[nodiscard]] CallHandle write(const LeaseWrite& write, CallOptions options,
                                 std::function<void(LeaseReply)> on_done);
  // A compare-and-swap that replaces the annotations under annotation::prefix and changes nothing else.
  [[nodiscard]] CallHandle annotate(const LeaseRecord& base, const Annotations& annotations,
                                    CallOptions options, std::function<void(LeaseReply)> on_done);
  // Reports changes after `version` for `options.timeout`. The handle may be destroyed in any callback.
  [[nodiscard]] CallHandle watch(std::uint64_t version, CallOptions options, LeaseWatcher watcher);

 private:
  ApiRequest request(std::string method, std::string_view verb, CallOptions options) const;
  CallHandle send(ApiRequest request, std::function<void(LeaseReply)> on_done);

  ApiClient& api_;
  std::string namespace_;
  std::string name_;
};

// The path of a namespace's Leases.
std::string leases_path(std::string_view namespace_name);

}  // namespace leasekeeper::kube
