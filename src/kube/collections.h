#pragma once

#include "core/actions.h"
#include "kube/api.h"

namespace leasekeeper::kube {

// Of a collection it asks only for the metadata of the first objects, and gives what tells whether they have
// changed. Rights are those in that namespace, which include the cluster's.
[[nodiscard]] CallHandle look_at(ApiClient& api, const Look& look, const std::string& namespace_name,
                                 std::function<void(CollectionSeen)> on_done);

}  // namespace leasekeeper::kube
