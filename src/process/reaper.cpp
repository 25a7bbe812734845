#include "process/reaper.h"

#include <sys/wait.h>

#include <csignal>

namespace leasekeeper::process {

Reaper::Reaper(Loop& loop)
    : timer_(loop, [this] { look(); }), signals_(loop, {SIGCHLD}, [this](int) {
        if (seen_ == 0) look();
      }) {}

void Reaper::look() {
  if (seen_ != 0) ::waitpid(seen_, nullptr, WNOHANG);
  siginfo_t zombie{};
  ::waitid(P_ALL, 0, &zombie, WEXITED | WNOHANG | WNOWAIT);
  seen_ = zombie.si_pid;
  if (seen_ != 0) timer_.set_after(20ms);
}

}  // namespace leasekeeper::process
