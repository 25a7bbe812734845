#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/file.h"

// What the controller's launcher and a credential plugin's have in common.
namespace leasekeeper {

// Our own environment as NAME=value, with these added or replaced.
std::vector<std::string> environment_with(const std::map<std::string, std::string>& added);

// As exec takes them. They point into `words`.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

// A pidfd, which becomes readable when the process exits. None if there is no such process.
Fd open_process(pid_t pid);

// 128 + the signal, if one ended it.
int exit_status(int wait_status);

// Through a pidfd, which cannot reach another process that has taken the number. It returns as kill() does.
int signal_process(const Fd& process, int signal);
bool has_exited(const Fd& process);

}  // namespace leasekeeper
