#pragma once

#include "field/program.h"

namespace leasekeeper::field {

// The program's Deployment in JSON, under the `restricted` profile but for the folder with its binary.
std::string deployment_of(const Stage& stage, bool labelled = false);

// Its pod's spec, as `leasekeeper inject` with no flag leaves it, or as it is if there is no binary.
Json pod_spec_of(const Stage& stage, const std::string& binary);

}  // namespace leasekeeper::field
