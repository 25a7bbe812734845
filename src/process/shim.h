#pragma once

#include <string>
#include <vector>

namespace leasekeeper::process {

// The wrapper form's shim is given its connection as this descriptor.
inline constexpr int keeper_descriptor = 3;

// 0 if the command looks runnable. Otherwise it logs the cause, and returns the exit code that a shell would.
int check_command(const std::vector<std::string>& command);

// Runs the controller as the keeper wants, and returns the exit code. With no `share` directory the keeper is
// the parent process, and there will never be another.
int run_shim(const std::vector<std::string>& command, const std::string& share);

// The hook form: leaves a shim behind in this container. If that cannot work, this file in `share` says why.
void start_hooked_shim(const std::string& share);
inline constexpr auto hook_error_file = "/hook-error";

}  // namespace leasekeeper::process
