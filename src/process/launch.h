#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace leasekeeper::process {

struct LaunchError : std::runtime_error {
  LaunchError(const std::string& program, int error);

  int exit_status;  // as a shell's: 127 if it is not there, else 126
  bool lasting;     // trying again will not help
};

struct Process {
  std::vector<std::string> command;
  std::string program;                           // empty: the command's first word, looked up in PATH
  std::map<std::string, std::string> variables;  // added to our environment
  std::vector<std::pair<int, int>> descriptors;  // ours, and the number that it has in the child
  std::function<void()> in_child;                // runs between fork and exec
};

std::string own_program();

// Throws LaunchError.
std::string find_program(const std::string& name);

// Starts it in a session of its own, with no signal blocked. The caller reaps it. Throws LaunchError.
pid_t start_process(const Process& process);

}  // namespace leasekeeper::process
