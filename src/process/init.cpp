#include "process/init.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/child.h"

namespace leasekeeper::process {

void fork_below_init() {
  // PID 1 is sent only the signals that it handles or blocks.
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);

  // The child keeps the mask, so that it ignores what it does not ask for, as it would have as PID 1.
  const pid_t child = checked(::fork(), "cannot start the shim below PID 1");
  if (child == 0) return;

  for (;;) {
    if (const int signal = ::sigwaitinfo(&all, nullptr); signal > 0 && signal != SIGCHLD)
      ::kill(child, signal);
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (pid == child) ::_exit(exit_status(status));
    }
  }
}

}  // namespace leasekeeper::process
