#pragma once

#include <ctime>

#include "base/file.h"
#include "core/clock.h"

namespace leasekeeper::process {

// Has the kernel kill the controller if the shim dies, or is stopped past its permit.
//
// Only the shim holds this pipe. When either end closes, the kernel signals the owner of the other, and the
// signal is set to SIGKILL. Unlike PR_SET_PDEATHSIG, that reaches a whole group and survives file
// capabilities.
class DeadMan {
 public:
  DeadMan();
  DeadMan(const DeadMan&) = delete;
  DeadMan& operator=(const DeadMan&) = delete;
  ~DeadMan() { ::timer_delete(timer_); }

  // A process, a negated process group, or 0 for nobody. Safe between fork and exec.
  void aim_at(pid_t owner) const;

  // When the kernel is to kill the shim. It works on a stopped process too, but not on PID 1.
  void set_backstop(Time when);

 private:
  Pipe pipe_;
  timer_t timer_{};
};

}  // namespace leasekeeper::process
