#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/child.h"

// The descendants of this process, whatever their group or session. The caller is a subreaper, so that none
// escapes by being orphaned.
namespace leasekeeper::process {

void become_subreaper();

// One pass of SIGSTOP. True if it found nothing running; repeat until then, since a process may be forking.
bool freeze_descendants();
void thaw_descendants(pid_t except_group = 0);
// One pass of SIGKILL. Repeat until no child is left. False if we may not signal one of them.
bool kill_descendants();
bool has_children();

// The oldest live process, other than this one, whose argv[0] has this base name.
std::optional<pid_t> find_process(const std::string& name);

}  // namespace leasekeeper::process
