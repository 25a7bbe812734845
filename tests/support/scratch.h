#pragma once

#include <functional>
#include <string>

namespace leasekeeper::support {

enum class Logs { hide, show_on_failure };

// Runs a program's whole body in a child process, and returns its exit status. However the body ends (a
// return, an exception, a crash, Ctrl-C), every process that it started is killed and its scratch folder is
// removed, unless KEEP_SCRATCH is set. Call it from main(), before any thread exists. It also puts the
// Kubernetes programs that ./dev installs on PATH. The logs are the ends of the folder's *.log files.
int run_tidily(Logs logs, const std::function<int()>& body);

// A new folder in the scratch folder, named `name` and a number.
std::string scratch_directory(const std::string& name);

}  // namespace leasekeeper::support
