#pragma once

#include "support/api.h"

namespace leasekeeper::bench {

inline const std::string cached_namespace = "cached";

// Gives it 20,000 ConfigMaps that any service account may read, unless another part has.
void fill_cached_namespace(const support::Api& api);

}  // namespace leasekeeper::bench
