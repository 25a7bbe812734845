#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "base/json.h"
#include "cli/flags.h"
#include "kube/api.h"

namespace leasekeeper::cli {

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

struct Listing {
  std::vector<Json> items;
  std::string error;
};

// A command's talk with the API server, one call at a time. Each waits for its answer, and throws Interrupted
// on SIGINT or SIGTERM, so that the command can tidy up.
class Session {
 public:
  static constexpr Duration call_timeout = 30s;

  explicit Session(const kube::ClusterChoice& choice);

  const kube::Cluster& cluster() const { return api_.cluster(); }
  const std::string& namespace_name() const { return cluster().namespace_name; }

  kube::ApiReply call(kube::ApiRequest request);
  Listing list(const kube::ApiRequest& request);  // page by page
  LeaseReply read_lease(const std::string& name);
  LeaseReply annotate_lease(const std::string& name, const LeaseRecord& base, const Annotations& annotations);
  void sleep(Duration span);

 private:
  template <typename Reply, typename Start>
  Reply await(Start start);

  Loop loop_;
  kube::ApiClient api_;
  bool interrupted_ = false;
  SignalWatch signals_;
};

// --pod-namespace, for a Lease that is not in its pods' namespace.
Flag pod_namespace_flag();
std::string read_pod_namespace(const Arguments& arguments, const Session& session);

// Throws UsageError for a word that is not a flag, which is most often a Lease's name without --lease.
void refuse_operands(const Arguments& arguments);

}  // namespace leasekeeper::cli
