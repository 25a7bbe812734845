#pragma once

#include <sys/types.h>

#include <string>

namespace leasekeeper::process {

// A digest of the files that a process runs: its executable, and the programs and scripts on its command
// line. It is the same on every replica of one image, whatever their flags.
std::string program_of(pid_t pid);

}  // namespace leasekeeper::process
