#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/wait.h"

namespace leasekeeper::support {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Words operator+(Words first, const Words& second);

struct Launch {
  Words command;
  std::string log;          // standard output and error are appended to it
  Environment environment;  // only PATH and sanitizers' options are inherited, so no real cluster is reached
  std::optional<uid_t> user;
  std::string input = "/dev/null";
  std::string output;  // a file or FIFO for standard output, instead of the log
  std::string errors;  // the same for standard error
};

// A child in a session of its own. The destructor kills it and its descendants. The kernel kills it when the
// thread that started it ends.
class Process {
 public:
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number);  // to this process alone, unless it has ended

  // The exit code, or 128 + the signal.
  std::optional<int> status();
  int wait(Duration limit = patience);
  bool running() { return !status(); }

  std::string log() const;
  bool logged(std::string_view text) const;

 private:
  std::string name_;
  std::string log_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

struct Finished {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs a command to its end. The second throws unless it succeeds, and returns its output.
Finished run(const Words& command, const Environment& environment = {}, std::string_view input = "");
std::string must_run(const Words& command);

int shell_status(int wait_status);

// About any process. A zombie is not alive.
bool alive(pid_t pid);
bool stopped(pid_t pid);
std::vector<pid_t> children(pid_t parent);
std::vector<pid_t> descendants(pid_t ancestor);                                 // parents first
long memory_kib(pid_t pid, const std::string& file, const std::string& field);  // (pid, "status", "VmRSS")
long peak_memory_kib(pid_t pid);
Duration cpu_time(pid_t pid);  // of the threads that it has now

}  // namespace leasekeeper::support
