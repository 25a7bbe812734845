#pragma once

#include "keeper/options.h"

namespace leasekeeper::keeper {

// `leasekeeper run`. Returns the exit code.
int run_keeper(const Options& options);

}  // namespace leasekeeper::keeper
