#include "process/dead_man.h"

#include <fcntl.h>

#include <csignal>

#include "base/loop.h"

namespace leasekeeper::process {

DeadMan::DeadMan() : pipe_(make_pipe()) {
  for (const int end : {pipe_.read.get(), pipe_.write.get()}) {
    checked(::fcntl(end, F_SETSIG, SIGKILL), "cannot set up the dead-man pipe");
    checked(::fcntl(end, F_SETFL, O_ASYNC), "cannot set up the dead-man pipe");
  }
  sigevent kill{.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
  checked(::timer_create(CLOCK_BOOTTIME, &kill, &timer_), "cannot create the backstop timer");
}

void DeadMan::aim_at(pid_t owner) const {
  ::fcntl(pipe_.read.get(), F_SETOWN, owner);
  ::fcntl(pipe_.write.get(), F_SETOWN, owner);
}

void DeadMan::set_backstop(Time when) {
  const itimerspec setting{.it_value = to_timer_value(when)};
  ::timer_settime(timer_, TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace leasekeeper::process
