#pragma once

#include "keeper/options.h"
#include "kube/pods.h"

namespace leasekeeper::keeper {

// The first lines of the log: who we are, and what the settings mean.
void greet(const Options& options, const LeaseName& lease, const kube::Pod& pod);

}  // namespace leasekeeper::keeper
