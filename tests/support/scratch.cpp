#include "support/scratch.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "base/file.h"
#include "base/text.h"
#include "support/files.h"
#include "support/process.h"

namespace leasekeeper::support {
namespace {

constexpr std::size_t shown_lines = 60;
constexpr std::size_t shown_columns = 400;

std::string scratch;

std::string environment_or(const std::string& name, const std::string& otherwise) {
  return environment(name).empty() ? otherwise : environment(name);
}

void find_kubernetes() {
  const auto cache = environment_or("XDG_CACHE_HOME", environment("HOME") + "/.cache");
  ::setenv("PATH", (cache + "/leasekeeper/kubernetes/bin:" + environment("PATH")).c_str(), 1);
}

[[noreturn]] void run_body(const std::function<int()>& body) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_IGN);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int status = EXIT_FAILURE;
  try {
    status = body();
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
  }
  std::exit(status);
}

// Reaps orphans meanwhile, as init would.
int await_end(pid_t body, const sigset_t& signals) {
  for (;;) {
    const int signal = TEMP_FAILURE_RETRY(::sigwaitinfo(&signals, nullptr));
    if (signal != SIGCHLD) return 128 + signal;
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == body) return shell_status(status);
    }
  }
}

void show_logs() {
  for (const auto& path : files_under(scratch)) {
    if (!path.ends_with(".log")) continue;
    const auto all = lines(contents(path));
    if (!all.empty()) fmt::print(stderr, "--- {}\n", path.substr(scratch.size() + 1));
    for (auto i = all.size() - std::min(all.size(), shown_lines); i < all.size(); ++i) {
      fmt::print(stderr, "{}\n", printable(all[i].substr(0, shown_columns)));
    }
  }
}

}  // namespace

int run_tidily(Logs logs, const std::function<int()>& body) {
  find_kubernetes();
  ::umask(022);  // Some processes run as other users, and read these files.
  scratch = environment_or("TMPDIR", "/tmp") + "/leasekeeper-XXXXXX";
  checked(::mkdtemp(scratch.data()) != nullptr ? ::chmod(scratch.c_str(), 0711) : -1, scratch);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);

  sigset_t signals;
  sigset_t before;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) ::sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  std::fflush(nullptr);
  const pid_t child = checked(::fork(), "cannot fork");
  if (child == 0) {
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    run_body(body);
  }

  const int status = await_end(child, signals);
  do {
    for (const pid_t pid : descendants(::getpid())) ::kill(pid, SIGKILL);
  } while (::wait(nullptr) > 0);

  if (logs == Logs::show_on_failure && status != 0 && status != 128 + SIGINT) show_logs();
  if (environment("KEEP_SCRATCH").empty()) {
    remove_tree(scratch);
  } else {
    fmt::print(stderr, "kept {}\n", scratch);
  }
  return status;
}

std::string scratch_directory(const std::string& name) {
  static std::atomic<int> count = 0;
  if (scratch.empty()) throw std::logic_error("there is no scratch folder outside run_tidily()");
  return make_directory(fmt::format("{}/{}-{}", scratch, name, ++count));
}

}  // namespace leasekeeper::support
