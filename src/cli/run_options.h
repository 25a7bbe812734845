#pragma once

#include "cli/flags.h"
#include "keeper/options.h"

namespace leasekeeper::cli {

Flags run_flags();

// Throws UsageError for a bad value, unsafe timings or flags that contradict each other.
// It does not insist on a form, and leaves the identity empty unless one is given.
keeper::Options read_run_options(const Arguments& arguments);

}  // namespace leasekeeper::cli
