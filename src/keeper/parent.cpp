#include "keeper/parent.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <utility>

#include "base/child.h"
#include "base/log.h"
#include "base/loop.h"
#include "keeper/listen.h"
#include "keeper/relay_state.h"
#include "keeper/stand_in.h"

namespace leasekeeper::keeper {
namespace {

// Well within the eight seconds that a renewal may be late at client-go's timings. Checks are counted rather
// than time, so that a node that was frozen as a whole does not look like a keeper that hangs.
constexpr int most_silent_checks = 3;

// A life is short if it ends before this many heartbeats. A few in a row may be bad luck, and cost little.
// More mean that no keeper will start, and the tries are spaced out.
constexpr unsigned heartbeats_to_start = 2;
constexpr int most_short_lives = 5;
constexpr Duration retry_step = 100ms;
constexpr Duration longest_retry_delay = 5s;

// The keeper writes it, and the parent reads it.
struct SharedPage {
  std::atomic<unsigned> heartbeats = 0;
  bool returned = false;
  std::array<char, 512> error{};
};

void* map_shared_page() {
  void* page = ::mmap(nullptr, sizeof(SharedPage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked(page == MAP_FAILED ? -1 : 0, "cannot map memory");
  return page;
}

// The keeper blocks the same ones, so it loses none that comes while it starts.
sigset_t block_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2})
    ::sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  return signals;
}

// At the container's limit the kernel kills all of its processes, the parent too. The limit also covers the
// kernel's buffers and the shared volume, which holds two copies of the binary after a restart. 0 if there is
// none.
long long memory_allowance() {
  constexpr long long reserve = 32 << 20;
  const auto limit = std::strtoll(environment("LEASEKEEPER_MEMORY_LIMIT").c_str(), nullptr, 10);
  return std::max(limit - reserve, limit / 2);
}

// In bytes, without the pages of files, which the kernel can reclaim.
long long memory_of(pid_t pid) {
  long long mapped = 0;
  long long resident = 0;
  long long of_files = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> mapped >> resident >> of_files;
  return (resident - of_files) * ::sysconf(_SC_PAGESIZE);
}

class Parent {
 public:
  Parent(const Options& options, const RelayState& earlier, const std::function<int(FromParent)>& run_keeper)
      : options_(options), run_keeper_(run_keeper), controller_may_run_(earlier.port != 0) {
    const auto& [host, port] = options.proxy_listen;
    next_.relay_socket = listen_on({host, port != 0 ? port : earlier.port}, "--proxy-listen");
    next_.http_socket = listen_on(options.listen, "--listen");
    next_.heartbeat = [this] { ++page_->heartbeats; };
  }

  int run() {
    while (!exit_code_) {
      if (now() >= due_) keeper_ == 0 ? start_keeper() : check_keeper();
      const Duration left = std::max<Duration>(due_ - now(), 0s);
      const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
      const int signal = ::sigtimedwait(&signals_, nullptr, &timeout);
      if (signal == SIGCHLD) {
        reap();
      } else if (signal > 0) {
        pass_on(signal);
      }
    }
    return *exit_code_;
  }

 private:
  // The child dies with the parent. 0 if the kernel has no room for one.
  pid_t spawn(const std::function<int()>& body) const {
    const pid_t parent = ::getpid();
    if (const pid_t child = ::fork(); child != 0) return std::max(child, 0);

    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    int status = 1;
    try {
      log::configure(options_.log_level, options_.log_format);
      if (::getppid() == parent) status = body();
    } catch (const std::exception& error) {
      std::string_view(error.what()).copy(page_->error.data(), page_->error.size() - 1);
      log::error("{}", error.what());
    }
    log::flush();
    ::_exit(status);
  }

  void start_keeper() {
    page_ = new (page_) SharedPage;
    heartbeats_seen_ = 0;
    silent_checks_ = 0;
    due_ = now() + heartbeat_interval;
    keeper_ = spawn([this] {
      const int status = run_keeper_(std::move(next_));
      page_->returned = true;
      return status;
    });
  }

  void check_keeper() {
    due_ = now() + heartbeat_interval;
    const unsigned heartbeats = page_->heartbeats;
    silent_checks_ = std::exchange(heartbeats_seen_, heartbeats) == heartbeats ? silent_checks_ + 1 : 0;
    if (stand_in_ != 0 && heartbeats >= heartbeats_to_start) ::kill(stand_in_, SIGKILL);

    // The first start may be slow, as on a node that is pulling images, and no controller waits for it.
    if (silent_checks_ >= most_silent_checks && (controller_may_run_ || heartbeats > 0)) {
      kill_keeper("it hung for " + format_duration(most_silent_checks * heartbeat_interval));
    } else if (memory_allowance_ > 0 && memory_of(keeper_) > memory_allowance_) {
      kill_keeper(fmt::format("it used over {} MiB, which is near its container's memory limit",
                              memory_allowance_ >> 20));
    }
  }

  void kill_keeper(std::string why) {
    killed_because_ = std::move(why);
    ::kill(keeper_, SIGKILL);
  }

  void pass_on(int signal) {
    stopping_ |= signal == SIGTERM || signal == SIGINT;
    if (keeper_ != 0) {
      ::kill(keeper_, signal);
    } else if (stopping_) {
      exit_code_ = 0;
    }
  }

  // As PID 1 it also inherits orphans.
  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == stand_in_) stand_in_ = 0;
      if (pid == keeper_) on_keeper_gone(status);
    }
  }

  void on_keeper_gone(int status) {
    keeper_ = 0;
    controller_may_run_ |= page_->heartbeats > 0;
    // Before the controller has started, a failure is best shown by the kubelet: it stalls the rollout.
    if (page_->returned || stopping_ || !controller_may_run_) {
      if (!killed_because_.empty()) log::error("the keeper was killed, since {}", killed_because_);
      exit_code_ = exit_status(status);
      return;
    }

    ++next_.restarts;
    next_.last_failure = describe_failure(status);
    short_lives_ = page_->heartbeats < heartbeats_to_start ? short_lives_ + 1 : 0;
    const bool will_not_start = short_lives_ > (page_->heartbeats == 0 ? 1 : most_short_lives);
    due_ = now() + std::min(short_lives_ * retry_step, will_not_start ? longest_retry_delay : retry_step);
    if (will_not_start && stand_in_ == 0)
      stand_in_ =
          spawn([this] { return stand_in(options_, std::move(next_.http_socket), next_.last_failure); });
  }

  std::string describe_failure(int status) {
    if (!killed_because_.empty()) return std::exchange(killed_because_, "");
    if (WIFSIGNALED(status)) return fmt::format("it died of signal {}", WTERMSIG(status));
    if (page_->error.front() != 0) return page_->error.data();
    return fmt::format("it exited with status {}", WEXITSTATUS(status));
  }

  const Options& options_;
  const std::function<int(FromParent)>& run_keeper_;
  const sigset_t signals_ = block_signals();
  const long long memory_allowance_ = memory_allowance();
  SharedPage* page_ = new (map_shared_page()) SharedPage;
  FromParent next_;

  pid_t keeper_ = 0;
  pid_t stand_in_ = 0;
  Time due_ = now();  // the next check of the keeper, or with none its start
  unsigned heartbeats_seen_ = 0;
  int silent_checks_ = 0;
  int short_lives_ = 0;  // in a row
  std::string killed_because_;
  bool controller_may_run_;  // a keeper has worked in this pod, perhaps in an earlier container
  bool stopping_ = false;
  std::optional<int> exit_code_;
};

}  // namespace

int run_below_parent(const Options& options, const std::function<int(FromParent)>& keeper) {
  return Parent(options, RelayState::load(options.share), keeper).run();
}

}  // namespace leasekeeper::keeper
