#pragma once

#include "core/events.h"
#include "kube/api.h"

namespace leasekeeper::kube {

// Lists the metadata of a collection's first objects, and gives only what tells whether they have changed.
// `collection` is a path, with any selectors as its query.
[[nodiscard]] CallHandle look_at(ApiClient& api, const std::string& collection,
                                 std::function<void(CollectionSeen)> on_done);

}  // namespace leasekeeper::kube
