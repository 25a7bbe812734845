#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/loop.h"
#include "base/text.h"
#include "kube/cluster.h"

namespace leasekeeper::kube {

// What a credential plugin gave.
struct Grant {
  std::string error;  // if set, nothing else is
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<WallTime> expiry;
};

// One run of a cluster's credential plugin, on the loop. Destroying it kills the plugin, and may be done
// inside the callback.
class PluginRun {
 public:
  static constexpr Duration time_limit = 1min;
  static constexpr std::size_t output_limit = 1 << 20;

  PluginRun(Loop& loop, const Cluster& cluster, std::function<void(Grant)> on_done);
  ~PluginRun();

 private:
  void start(Loop& loop, const Cluster& cluster);
  void read_output();
  void abandon(std::string problem);
  void finish();
  Grant parse_output() const;

  ExecPlugin plugin_;
  std::function<void(Grant)> on_done_;
  pid_t pid_ = 0;
  std::string output_;
  std::string problem_;
  Fd pipe_;
  Fd process_;
  std::optional<FdWatch> pipe_watch_;
  std::optional<FdWatch> process_watch_;
  Timer timer_;
};

}  // namespace leasekeeper::kube
