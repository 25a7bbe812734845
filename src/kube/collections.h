#pragma once

#include "core/actions.h"
#include "kube/api.h"

namespace leasekeeper::kube {

// Of a collection it asks only for the metadata of the first objects, and gives what tells whether they have
// changed.
[[nodiscard]] CallHandle look_at(ApiClient& api, const Look& look,
                                 std::function<void(CollectionSeen)> on_done);

}  // namespace leasekeeper::kube
