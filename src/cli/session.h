#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "base/json.h"
#include "cli/flags.h"
#include "kube/api.h"

namespace leasekeeper::cli {

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

// A command's talk with the API server, one call at a time. Each waits for its answer, and throws Interrupted
// on SIGINT or SIGTERM, so that the command can tidy up. A call that gets a 429 is repeated a few times.
class Session {
 public:
  static constexpr Duration usual_timeout = 30s;

  explicit Session(kube::Cluster cluster, Duration call_timeout = usual_timeout);

  const kube::Cluster& cluster() const { return api_.cluster(); }
  const std::string& namespace_name() const { return cluster().namespace_name; }

  // From now on, a run that lasts says on standard error, every few seconds, what it is waiting for.
  void show_progress();

  kube::ApiReply call(const kube::ApiRequest& request);
  kube::ApiReply call_once(kube::ApiRequest request);
  // Page by page. Returns what went wrong.
  std::string list(const kube::ApiRequest& request, const std::function<void(const Json&)>& on_item);
  LeaseReply read_lease(const std::string& name, const std::string& other_namespace = "");
  LeaseReply annotate_lease(const std::string& name, const LeaseRecord& base, const Annotations& annotations);
  void sleep(Duration span);

 private:
  template <typename Reply, typename Start>
  Reply await(Start start);
  template <typename Attempt>
  auto past_throttling(Attempt attempt);

  void report_progress();

  // The call at hand.
  struct Progress {
    std::string call;
    std::size_t listed = 0;  // items on the pages before it
    int rejections = 0;      // 429s
  };

  Duration call_timeout_;
  Loop loop_;
  kube::ApiClient api_;
  bool interrupted_ = false;
  SignalWatch signals_;
  Time began_ = now();
  Progress progress_;
  Timer progress_timer_{loop_, [this] { report_progress(); }};
};

// --pod-namespace, for a Lease that is not in its pods' namespace.
Flag pod_namespace_flag();
std::string read_pod_namespace(const Arguments& arguments, const Session& session);

// Throws UsageError for a word that is not a flag, which is most often a Lease's name without --lease.
void refuse_operands(const Arguments& arguments);

}  // namespace leasekeeper::cli
