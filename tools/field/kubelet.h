#pragma once

#include "field/lane.h"

namespace leasekeeper::field {

Words kubelet_faults();  // their titles

// On the node of tests/pods/node/run: the programs' Deployments as they are, and then with the label.
void run_on_kubelet(const Api& api, const Programs& programs, const Recorder& record);

}  // namespace leasekeeper::field
