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

// What could not be read may be running, so nothing is confirmed by a scan that is not complete.
template <typename Item>
struct Scan {
  std::vector<Item> found;
  bool complete = true;
};

// The process has gone, which may happen at any moment, or hidepid keeps another user's from us.
bool is_expected(int error) { return error == ENOENT || error == ESRCH || error == EACCES || error == EPERM; }

// Nothing if it cannot be read; errno then says why.
std::optional<std::string> read_start(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> buffer;
  const auto count = file ? ::read(file.get(), buffer.data(), buffer.size()) : -1;
  if (count < 0) return std::nullopt;
  return std::string(buffer.data(), count);
}

// It takes no descriptor to ask.
bool is_child(pid_t pid) {
  siginfo_t child{};
  return ::waitid(P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

Scan<Task> list(const std::string& directory, DIR* entries) {
  // The name, in brackets, may hold anything. Of the fields after it we want the 1st, 2nd and 20th.
  constexpr auto fields = ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu";
  Scan<Task> scan;
  while (const dirent* entry = (errno = 0, ::readdir(entries))) {
    Task task{.id = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10))};
    if (task.id <= 0) continue;
    const auto stat = read_start(fmt::format("{}/{}/stat", directory, task.id));
    if (!stat) {
      scan.complete &= is_expected(errno);
      // Orphans come to us, so killing our own children pass after pass still clears the whole tree.
      if (is_child(task.id)) scan.found.push_back({.id = task.id, .parent = ::getpid()});
    } else if (const auto name_end = stat->rfind(')');
               name_end != std::string::npos &&
               std::sscanf(&(*stat)[name_end], fields, &task.state, &task.parent, &task.started) == 3) {
      scan.found.push_back(task);
    }
  }
  scan.complete &= errno == 0 || is_expected(errno);
  return scan;
}

using Directory = std::unique_ptr<DIR, int (*)(DIR*)>;

// /proc is kept open, so that it can be listed when no descriptor is left.
Scan<Task> processes() {
  static Directory proc(nullptr, ::closedir);
  if (!proc) proc.reset(::opendir("/proc"));
  if (!proc) return {.complete = false};
  ::rewinddir(proc.get());
  return list("/proc", proc.get());
}

Scan<Task> threads(pid_t pid) {
  const auto directory = fmt::format("/proc/{}/task", pid);
  const Directory entries(::opendir(directory.c_str()), ::closedir);
  return entries ? list(directory, entries.get()) : Scan<Task>{.complete = errno == ENOENT || errno == ESRCH};
}

// What descends from the roots, which are left out. Parents come before their children.
std::vector<pid_t> below(std::vector<pid_t> roots, const std::vector<Task>& tasks) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& task : tasks) children.emplace(task.parent, task.id);
  const auto count = std::ssize(roots);
  for (std::size_t next = 0; next < roots.size(); ++next) {
    while (const auto child = children.extract(roots[next])) roots.push_back(child.mapped());
  }
  return {roots.begin() + count, roots.end()};
}

void sort_by_age(std::vector<Task>& tasks) {
  std::stable_sort(tasks.begin(), tasks.end(),
                   [](const Task& a, const Task& b) { return a.started < b.started; });
}

// Oldest first.
Scan<Task> in_cgroup(const std::string& cgroup) {
  auto scan = processes();
  std::erase_if(scan.found, [&](const Task& task) {
    const auto its = read_start(fmt::format("/proc/{}/cgroup", task.id));
    scan.complete &= its || is_expected(errno);
    return its != cgroup || task.id == ::getpid();
  });
  sort_by_age(scan.found);
  return scan;
}

// Whatever the runtime starts has its parent outside the PID namespace, which reads as 0. The first of those
// is the container's main process. Orphans go to the pod's PID 1.
Scan<pid_t> members(Scope scope) {
  if (scope == Scope::descendants) {
    const auto all = processes();
    return {below({::getpid()}, all.found), all.complete};
  }
  static const auto own_cgroup = cgroup_of(::getpid());
  auto [tasks, complete] = in_cgroup(own_cgroup);
  if (!tasks.empty() && tasks.front().parent == 0) tasks.front().parent = 1;
  return {below({1}, tasks), complete};
}

bool may_live(pid_t pid) {
  const auto [found, complete] = threads(pid);
  return !complete ||
         std::any_of(found.begin(), found.end(), [](const Task& thread) { return thread.state != 'Z'; });
}

// A thread that waits in the kernel (D) cannot stop yet, but does so before it runs any more of its own code.
// Each thread is signalled by itself, because a signal to the process could be left with just such a thread.
bool freeze(pid_t pid) {
  const auto [found, complete] = threads(pid);
  bool all_stopped = complete;
  for (const auto& thread : found) {
    if (std::string_view("TtZX").find(thread.state) != std::string_view::npos) continue;
    const bool signalled = ::tgkill(pid, thread.id, SIGSTOP) == 0;
    all_stopped &= signalled && thread.state == 'D';
  }
  return all_stopped;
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
  if (!processes().complete) throw std::runtime_error("cannot read /proc: raise the limit of open files");
  std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, no exit status would be kept
}

bool freeze_all(Scope scope) {
  const auto [before, complete] = members(scope);
  bool all_stopped = complete;
  for (const pid_t pid : before) all_stopped &= freeze(pid);
  if (!all_stopped) return false;
  const auto after = members(scope);
  return after.complete && after.found == before;
}

bool thaw_all(Scope scope, pid_t except_group) {
  const auto [all, complete] = members(scope);
  std::for_each(all.rbegin(), all.rend(), [&](pid_t pid) {
    if (::getpgid(pid) != except_group) ::kill(pid, SIGCONT);
  });
  return complete;
}

// Children die first: the kernel would send SIGCONT to a stopped group that its parent's death orphaned.
// All are stopped before that, so that no parent reacts to the death of a child.
bool kill_all(Scope scope) {
  const auto all = members(scope).found;
  for (const pid_t pid : all) ::kill(pid, SIGSTOP);
  const auto escapes = [](pid_t pid) { return ::kill(pid, SIGKILL) < 0 && errno == EPERM && may_live(pid); };
  return std::count_if(all.rbegin(), all.rend(), escapes) == 0;
}

bool is_empty(Scope scope) {
  const auto [all, complete] = members(scope);
  return complete && std::none_of(all.begin(), all.end(), may_live);
}

pid_t find_main_of_container() {
  const auto cgroup = cgroup_of(::getpid());
  if (cgroup.empty() || cgroup == cgroup_of(1)) {
    throw std::runtime_error(
        "the pod has no shareProcessNamespace, or its runtime gives containers no cgroup of their own");
  }
  const auto tasks = in_cgroup(cgroup).found;
  if (tasks.empty() || tasks.front().parent != 0)
    throw std::runtime_error("the container has no main process");
  return tasks.front().id;
}

std::string cgroup_of(pid_t pid) { return read_start(fmt::format("/proc/{}/cgroup", pid)).value_or(""); }

bool cgroup_is_empty(const std::string& cgroup) {
  const auto [all, complete] = in_cgroup(cgroup);
  return !cgroup.empty() && complete &&
         std::none_of(all.begin(), all.end(), [](const Task& task) { return may_live(task.id); });
}

bool is_pending(pid_t pid, int signal) {
  constexpr std::string_view field = "\nShdPnd:";
  const auto status = read_start(fmt::format("/proc/{}/status", pid)).value_or("");
  const auto at = status.find(field);
  return at != std::string::npos &&
         (std::strtoull(&status[at + field.size()], nullptr, 16) >> (signal - 1) & 1U) != 0;
}

bool has_children() {
  siginfo_t child{};
  return ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

std::optional<pid_t> find_process(const std::string& name) {
  auto tasks = processes().found;
  sort_by_age(tasks);
  for (const auto& task : tasks) {
    const auto command_line = read_start(fmt::format("/proc/{}/cmdline", task.id)).value_or("");
    const auto program = command_line.substr(0, command_line.find('\0'));
    if (task.id != ::getpid() && program.substr(program.rfind('/') + 1) == name) return task.id;
  }
  return std::nullopt;
}

}  // namespace leasekeeper::process
