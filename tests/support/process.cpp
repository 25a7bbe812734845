#include "support/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include "base/child.h"
#include "support/files.h"
#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

Words variables(Environment given) {
  for (const char* name : {"PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (const auto value = environment(name); !value.empty()) given.emplace(name, value);
  }
  Words result;
  for (const auto& [name, value] : given) result.push_back(fmt::format("{}={}", name, value));
  return result;
}

Fd open_stream(const std::string& path, int flags) {
  return Fd(checked(::open(path.c_str(), flags | O_CLOEXEC, 0644), "cannot open " + path));
}

Fd open_output(const std::string& path, const std::string& otherwise) {
  return open_stream(path.empty() ? otherwise : path, O_WRONLY | O_CREAT | O_APPEND);
}

void reset_signals() {
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

bool become(uid_t user) { return ::setgroups(0, nullptr) == 0 && ::setgid(user) == 0 && ::setuid(user) == 0; }

struct Stat {
  char state = 'X';
  pid_t parent = 0;
};

Stat stat_of(pid_t pid) {
  const auto text = contents(fmt::format("/proc/{}/stat", pid));
  const auto name_end = text.rfind(") ");
  if (name_end == text.npos) return {};
  return {.state = text[name_end + 2], .parent = std::atoi(&text[name_end + 4])};
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> result;
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(::opendir("/proc"), ::closedir);
  while (const dirent* entry = ::readdir(proc.get())) {
    if (const pid_t pid = std::atoi(entry->d_name)) result.emplace(stat_of(pid).parent, pid);
  }
  return result;
}

void add_children(const std::multimap<pid_t, pid_t>& all, pid_t parent, std::vector<pid_t>& found) {
  for (auto [at, end] = all.equal_range(parent); at != end; ++at) found.push_back(at->second);
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Launch& launch) : name_(launch.command.at(0)), log_(launch.log) {
  const Words environment = variables(launch.environment);
  const auto argv = pointers_to(launch.command);
  const auto envp = pointers_to(environment);
  const Fd streams[] = {open_stream(launch.input, O_RDONLY), open_output(launch.output, log_),
                        open_output(launch.errors, log_)};

  // The pipe closes on exec, and otherwise carries errno.
  int ends[2];
  checked(::pipe2(ends, O_CLOEXEC), "cannot make a pipe");
  const Fd failure(ends[0]);
  Fd report(ends[1]);

  pid_ = checked(::fork(), "cannot fork");
  if (pid_ == 0) {
    ::setsid();
    reset_signals();
    for (int fd = 0; fd < 3; ++fd) ::dup2(streams[fd].get(), fd);
    ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);  // libcurl and streams leave theirs open across an exec.
    if ((!launch.user || become(*launch.user)) && ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) {
      ::execvpe(argv[0], argv.data(), envp.data());
    }
    ::_exit(::write(report.get(), &errno, sizeof errno) > 0 ? 127 : 126);
  }

  report = {};
  if (int error = 0; TEMP_FAILURE_RETRY(::read(failure.get(), &error, sizeof error)) > 0) {
    ::waitpid(pid_, nullptr, 0);
    errno = error;
    checked(-1, "cannot run " + name_ + " (./dev installs and builds what the tests need)");
  }
}

Process::~Process() {
  if (!running()) return;
  // Children first: the kernel wakes a stopped process group when its parent dies.
  ::kill(pid_, SIGSTOP);
  const auto tree = descendants(pid_);
  for (auto pid = tree.rbegin(); pid != tree.rend(); ++pid) ::kill(*pid, SIGKILL);
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

std::optional<int> Process::status() {
  if (int raw = 0; !status_ && ::waitpid(pid_, &raw, WNOHANG) == pid_) status_ = shell_status(raw);
  return status_;
}

int Process::wait(Duration limit) {
  const auto ended = [this] { return !running(); };
  eventually(name_ + " has exited", ended, limit);
  return *status_;
}

std::string Process::log() const { return contents(log_); }
bool Process::logged(std::string_view text) const { return contains(log(), text); }

Finished run(const Words& command, const Environment& environment, std::string_view input) {
  const auto folder = scratch_directory("run");
  Process process({.command = command,
                   .log = folder + "/errors.log",
                   .environment = environment,
                   .input = write_file(folder + "/input", input),
                   .output = folder + "/output"});
  return {.status = process.wait(), .output = contents(folder + "/output"), .errors = process.log()};
}

std::string must_run(const Words& command) {
  const auto result = run(command);
  if (result.status != 0) throw std::runtime_error(command[0] + " failed: " + result.errors);
  return result.output;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool alive(pid_t pid) { return !contains("XZ", std::string(1, stat_of(pid).state)); }
bool stopped(pid_t pid) { return stat_of(pid).state == 'T'; }

std::vector<pid_t> children(pid_t parent) {
  std::vector<pid_t> found;
  add_children(children_by_parent(), parent, found);
  return found;
}

std::vector<pid_t> descendants(pid_t ancestor) {
  const auto all = children_by_parent();
  std::vector<pid_t> found;
  add_children(all, ancestor, found);
  for (std::size_t i = 0; i < found.size(); ++i) add_children(all, found[i], found);
  return found;
}

long memory_kib(pid_t pid, const std::string& file, const std::string& field) {
  const auto text = contents(fmt::format("/proc/{}/{}", pid, file));
  const auto at = text.find("\n" + field + ":");
  if (at == text.npos) throw std::runtime_error(fmt::format("pid {} has no {}: has it exited?", pid, field));
  return std::stol(text.substr(at + field.size() + 2));
}

long peak_memory_kib(pid_t pid) { return memory_kib(pid, "status", "VmHWM"); }

Duration cpu_time(pid_t pid) {
  Duration sum{};
  for (const auto& thread : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    sum += Duration(std::stol(contents(thread.path() / "schedstat")));
  }
  return sum;
}

}  // namespace leasekeeper::support
