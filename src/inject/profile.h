#pragma once

#include <string>

#include "yaml/node.h"

// A profile is an entry of profiles.yaml, which explains the fields.
namespace leasekeeper::inject {

using yaml::Node;

// Refuses a name that is not there.
const Node& profile_named(const std::string& name);

// By the container's image, else by its program, else the generic one.
const Node& profile_for(const Node& container);

// A mirror keeps the repository's path. An image that is built anew under another may start in another way.
bool is_upstream(const Node& profile, const Node& container);

// Whether its image is a known controller's, or it has an argument for leader election.
bool looks_like_controller(const Node& container);
// Whether an argument turns its election off.
bool has_election_off(const Node& container);
// Whether any argument or variable speaks of leader election.
bool may_elect(const Node& container);

}  // namespace leasekeeper::inject
