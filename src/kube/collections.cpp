#include "kube/collections.h"

#include "base/json.h"
#include "kube/names.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

// The API server writes its times in UTC at a fixed width, so they sort as text.
CollectionSeen summarize(const Json& list) {
  CollectionSeen seen{.outcome = list["metadata"] ? Outcome::ok : Outcome::failed,
                      .version = parse_version(list["metadata"]["resourceVersion"].text())};
  auto versions = std::to_string(list["metadata"]["remainingItemCount"].integer().value_or(0));
  for (const auto& item : list["items"].items()) {
    const auto metadata = item["metadata"];
    versions += " " + metadata["resourceVersion"].text();
    seen.newest_object = std::max(seen.newest_object, parse_version(metadata["resourceVersion"].text()));
    seen.last_change = std::max(seen.last_change, metadata["creationTimestamp"].text());
    for (const auto& manager : metadata["managedFields"].items())
      seen.last_change = std::max(seen.last_change, manager["time"].text());
  }
  seen.digest = std::hash<std::string>()(versions);
  return seen;
}

}  // namespace

CallHandle look_at(ApiClient& api, const Look& look, std::function<void(CollectionSeen)> on_done) {
  ApiRequest request{.path = look.collection, .options = {.secondary = true}};
  const bool lists = look.what == Look::For::changes || look.what == Look::For::revision;
  if (lists) {
    request.path = with_query(request.path, look.what == Look::For::changes ? "limit=200" : "limit=1");
    request.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
  } else if (look.what == Look::For::watch) {
    // From a version that has long expired, so that no object comes.
    request.path = with_query(request.path, "watch=1&resourceVersion=1&timeoutSeconds=1");
  }
  return api.send(std::move(request), [lists, on_done = std::move(on_done)](const ApiReply& reply) {
    on_done(reply.outcome == Outcome::ok && lists ? summarize(Json::parse(reply.body))
                                                  : CollectionSeen{.outcome = reply.outcome});
  });
}

}  // namespace leasekeeper::kube
