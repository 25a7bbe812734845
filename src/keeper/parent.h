#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "core/clock.h"
#include "keeper/options.h"

// In a pod in proxy mode, the controller's requests and its liveness probe all go through the keeper, and the
// kubelet's back-off outlasts a permit. So the container's first process is a parent that only holds the two
// listening sockets, and replaces a keeper that crashes, hangs or outgrows the container's memory. Meanwhile
// new connections wait in the sockets' queues.
namespace leasekeeper::keeper {

inline constexpr Duration heartbeat_interval = 1s;

// What a keeper gets from its parent. Without one, it is all empty.
struct FromParent {
  Fd http_socket;
  Fd relay_socket;
  std::function<void()> heartbeat;  // due at each interval, from any thread
  int restarts = 0;
  std::string last_failure;  // how the keeper before this one ended
};

// Runs `keeper` in one child process after another, and returns the exit code of the first that returns. Call
// it before any thread is started, the log's included.
int run_below_parent(const Options& options, const std::function<int(FromParent)>& keeper);

}  // namespace leasekeeper::keeper
