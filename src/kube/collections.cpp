#include "kube/collections.h"

#include "base/json.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

// The API server writes its times in UTC at a fixed width, so they sort as text.
CollectionSeen summarize(const Json& list) {
  CollectionSeen seen{.outcome = list["metadata"] ? Outcome::ok : Outcome::failed};
  auto versions = std::to_string(list["metadata"]["remainingItemCount"].integer().value_or(0));
  for (const auto& item : list["items"].items()) {
    const auto metadata = item["metadata"];
    versions += " " + metadata["resourceVersion"].text();
    seen.last_change = std::max(seen.last_change, metadata["creationTimestamp"].text());
    for (const auto& manager : metadata["managedFields"].items())
      seen.last_change = std::max(seen.last_change, manager["time"].text());
  }
  seen.digest = std::hash<std::string>()(versions);
  return seen;
}

}  // namespace

CallHandle look_at(ApiClient& api, const std::string& collection,
                   std::function<void(CollectionSeen)> on_done) {
  return api.send({.path = with_query(collection, "limit=200"),
                   .options = {.secondary = true},
                   .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"},
                  [on_done = std::move(on_done)](const ApiReply& reply) {
                    on_done(reply.outcome == Outcome::ok ? summarize(Json::parse(reply.body))
                                                         : CollectionSeen{.outcome = reply.outcome});
                  });
}

}  // namespace leasekeeper::kube
