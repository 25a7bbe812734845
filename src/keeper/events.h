#pragma once

#include <deque>

#include "core/step.h"
#include "keeper/api_access.h"
#include "kube/pods.h"

namespace leasekeeper::keeper {

// Posts decisions as Kubernetes Events: one at a time, within a budget, and only while the API server is
// well. Those from an outage wait until it is over.
class Events {
 public:
  static constexpr std::size_t most_waiting = 20;
  static constexpr int burst = 25;
  static constexpr Duration interval = 30s;  // at which the budget grows by one

  Events(Loop& loop, ApiAccess& api, const Options& options, kube::Pod pod);

  void add(const Decision& decision);
  void advance(bool api_is_well, const std::string& identity);

 private:
  void send();
  void on_reply(const kube::ApiReply& reply);

  ApiAccess& api_;
  const Options& options_;
  const kube::Pod pod_;
  std::string identity_;
  std::deque<Decision> waiting_;
  bool api_is_well_ = false;
  bool complained_ = false;
  Time budget_spent_until_ = long_ago;
  Time not_before_ = long_ago;
  kube::CallHandle call_;
  Timer timer_;
};

}  // namespace leasekeeper::keeper
