#pragma once

#include <sys/types.h>

#include "base/loop.h"

namespace leasekeeper::process {

// A keeper inherits orphans when it is PID 1 or a subreaper. Whoever starts a child reaps it at once, so a
// zombie that lingers is an orphan, and only such a one is reaped here.
class Reaper {
 public:
  explicit Reaper(Loop& loop);

 private:
  void look();

  pid_t seen_ = 0;
  Timer timer_;
  SignalWatch signals_;
};

}  // namespace leasekeeper::process
