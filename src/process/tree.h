#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/file.h"

// The descendants of this process, whatever their group or session. The caller is a subreaper, so that none
// escapes by being orphaned.
namespace leasekeeper::process {

void become_subreaper();

// One pass of SIGSTOP. True if it found nothing running; repeat until then, since a process may be forking.
bool freeze_descendants();
void thaw_descendants();
// One pass of SIGKILL. Repeat until no child is left.
void kill_descendants();
bool has_children();

// The oldest live process, other than this one, whose argv[0] has this base name.
std::optional<pid_t> find_process(const std::string& name);

// A pidfd, which becomes readable when the process exits. None if there is no such process.
Fd open_process(pid_t pid);

// 128 + the signal, if one ended it.
int exit_status(int wait_status);

}  // namespace leasekeeper::process
