#pragma once

#include <vector>

#include "inject/target.h"

namespace leasekeeper::inject {

// A Role and a RoleBinding for each namespace in which the keeper needs permissions, with only those that its
// settings use.
std::vector<Node> make_rbac(Target& target);

}  // namespace leasekeeper::inject
