#pragma once

#include <string>

#include "inject/target.h"

// A profile is an entry of profiles.yaml, which explains the fields.
namespace leasekeeper::inject {

// Refuses a name that is not there.
const Node& profile_named(const std::string& name);

// By the container's image, else the generic one.
const Node& profile_for(const Node& container);

// Gives the target its profile's flags, behind those that it has.
void apply_profile(Target& target);

// Whether its image is a known controller's, or a usual switch turns its election on.
bool looks_like_controller(const Node& container);
// Whether any argument or variable speaks of leader election.
bool may_elect(const Node& container);

}  // namespace leasekeeper::inject
