#pragma once

#include <deque>

#include "base/token_bucket.h"
#include "keeper/api_access.h"
#include "keeper/journal.h"
#include "kube/pods.h"

namespace leasekeeper::keeper {

// Posts decisions as Kubernetes Events: one at a time, within a budget, and only while the API server is
// well. Those from an outage wait until it is over.
class Events {
 public:
  static constexpr std::size_t most_waiting = 20;
  static constexpr int burst = 25;
  static constexpr Duration interval = 30s;  // at which the budget grows by one

  Events(Loop& loop, ApiAccess& api, kube::Pod pod);

  void add(const Decision& decision);
  void advance(bool api_is_well, const std::string& identity);
  // Sends what waits, whatever the budget, and then calls back. It gives up soon, and at once in an outage.
  void finish(std::function<void()> on_finished);

 private:
  void send();
  void on_reply(const kube::ApiReply& reply, const Journal::Entry& entry);

  ApiAccess& api_;
  const kube::Pod pod_;
  std::string identity_;
  std::deque<Journal::Entry> waiting_;
  bool api_is_well_ = false;
  bool complained_ = false;
  TokenBucket budget_{burst, interval};
  Time not_before_ = long_ago;
  kube::CallHandle call_;
  Timer timer_;
  std::function<void()> on_finished_;
  Timer finish_timer_;
};

}  // namespace leasekeeper::keeper
