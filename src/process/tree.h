#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/child.h"

// Finds and signals the controller's processes through /proc, whatever their group or session.
namespace leasekeeper::process {

enum class Scope {
  descendants,  // of this process, which is a subreaper, so that none escapes by being orphaned
  container,    // those in this process's cgroup, but for itself and what `kubectl exec` or a probe started
};

void become_subreaper();

// One pass of SIGSTOP. True if it confirmed that nothing runs; repeat until then, since a process may be
// forking.
bool freeze_all(Scope scope);
// False if it may have missed some. No group is -1, whereas 0 is any whose leader is outside the PID
// namespace.
bool thaw_all(Scope scope, pid_t except_group = -1);
// One pass of SIGKILL. Repeat until none is left. False if we may not signal one of them.
bool kill_all(Scope scope);
bool is_empty(Scope scope);
bool has_children();

// Throws unless this container can be told from the others that share its PID namespace.
pid_t find_main_of_container();
std::string cgroup_of(pid_t pid);  // empty if it cannot be read
bool cgroup_is_empty(const std::string& cgroup);
bool is_pending(pid_t pid, int signal);

// The oldest live process, other than this one, whose argv[0] has this base name.
std::optional<pid_t> find_process(const std::string& name);

}  // namespace leasekeeper::process
