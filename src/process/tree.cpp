#include "process/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

namespace leasekeeper::process {
namespace {

struct Task {
  pid_t id = 0;
  pid_t parent = 0;
  char state = 0;
  unsigned long long started = 0;
};

// Empty if the process has gone, which may happen at any moment.
std::string read_start(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> buffer;
  const auto count = std::max<ssize_t>(::read(file.get(), buffer.data(), buffer.size()), 0);
  return {buffer.data(), static_cast<std::size_t>(count)};
}

// The processes in /proc, or the threads in /proc/PID/task.
std::vector<Task> list(const std::string& folder) {
  // The name, in brackets, may hold anything. Of the fields after it we want the 1st, 2nd and 20th.
  constexpr auto fields = ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu";
  std::vector<Task> tasks;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = entries ? ::readdir(entries.get()) : nullptr) {
    Task task{.id = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10))};
    if (task.id <= 0) continue;
    const auto stat = read_start(fmt::format("{}/{}/stat", folder, task.id));
    const auto name_end = stat.rfind(')');
    if (name_end == std::string::npos) continue;
    if (std::sscanf(&stat[name_end], fields, &task.state, &task.parent, &task.started) == 3)
      tasks.push_back(task);
  }
  return tasks;
}

// Parents come before their children.
std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& task : list("/proc")) children.emplace(task.parent, task.id);

  std::vector<pid_t> found{::getpid()};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

bool lives(pid_t pid) {
  const auto threads = list(fmt::format("/proc/{}/task", pid));
  return std::any_of(threads.begin(), threads.end(), [](const Task& thread) { return thread.state != 'Z'; });
}

// A thread that waits in the kernel (D) cannot stop yet, but does so before it runs any more of its own code.
// Each thread is signalled by itself, because a signal to the process could be left with just such a thread.
bool freeze(pid_t pid) {
  bool still = true;
  for (const auto& thread : list(fmt::format("/proc/{}/task", pid))) {
    if (std::string_view("TtZX").find(thread.state) != std::string_view::npos) continue;
    const bool signalled = ::tgkill(pid, thread.id, SIGSTOP) == 0;
    still &= signalled && thread.state == 'D';
  }
  return still;
}

}  // namespace

void become_subreaper() {
  checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot become a subreaper");
  // The controller's processes are found through /proc, so it must show our own PID namespace.
  std::array<char, 16> self{};
  if (::readlink("/proc/self", self.data(), self.size() - 1) < 0 ||
      self.data() != std::to_string(::getpid())) {
    throw std::runtime_error(
        "/proc does not show this process: mount a proc file system for this PID namespace");
  }
  checked(open_process(::getpid()).get(), "cannot use pidfd_open, which needs Linux 5.3");
  std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, no exit status would be kept
}

bool freeze_descendants() {
  const auto before = descendants();
  bool still = true;
  for (const pid_t pid : before) still &= freeze(pid);
  return still && descendants() == before;
}

void thaw_descendants(pid_t except_group) {
  const auto all = descendants();
  std::for_each(all.rbegin(), all.rend(), [&](pid_t pid) {
    if (::getpgid(pid) != except_group) ::kill(pid, SIGCONT);
  });
}

// Children die first: the kernel would send SIGCONT to a stopped group that its parent's death orphaned.
// All are stopped before that, so that no parent reacts to the death of a child.
bool kill_descendants() {
  const auto all = descendants();
  for (const pid_t pid : all) ::kill(pid, SIGSTOP);
  const auto escapes = [](pid_t pid) { return ::kill(pid, SIGKILL) < 0 && errno == EPERM && lives(pid); };
  return std::count_if(all.rbegin(), all.rend(), escapes) == 0;
}

bool has_children() {
  siginfo_t child{};
  return ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

std::optional<pid_t> find_process(const std::string& name) {
  auto tasks = list("/proc");
  std::stable_sort(tasks.begin(), tasks.end(),
                   [](const Task& a, const Task& b) { return a.started < b.started; });
  for (const auto& task : tasks) {
    const auto command_line = read_start(fmt::format("/proc/{}/cmdline", task.id));
    const auto program = command_line.substr(0, command_line.find('\0'));
    if (task.id != ::getpid() && program.substr(program.rfind('/') + 1) == name) return task.id;
  }
  return std::nullopt;
}

}  // namespace leasekeeper::process
