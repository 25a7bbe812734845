#include "kube/collections.h"

#include <algorithm>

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

CollectionSeen resources_of(const Json& document) {
  CollectionSeen seen{.outcome = Outcome::ok};
  const auto group_version = document["groupVersion"].text();
  for (const auto& resource : document["resources"].items())
    seen.resources.push_back(group_version.substr(0, group_version.find('/') + 1) + resource["name"].text());
  return seen;
}

CollectionSeen named_in(const Json& review) {
  CollectionSeen seen{.outcome = Outcome::ok};
  const auto reads = [](const Json& verb) {
    return verb.text() == "list" || verb.text() == "watch" || verb.text() == "*";
  };
  for (const auto& rule : review["status"]["resourceRules"].items()) {
    if (std::ranges::none_of(rule["verbs"].items(), reads)) continue;
    for (const auto& group : rule["apiGroups"].items()) {
      for (const auto& resource : rule["resources"].items()) {
        if (resource.text().find_first_of("*/") == std::string::npos)
          seen.resources.push_back(group.text() + "/" + resource.text());
      }
    }
  }
  return seen;
}

}  // namespace

CallHandle look_at(ApiClient& api, const Look& look, const std::string& namespace_name,
                   std::function<void(CollectionSeen)> on_done) {
  ApiRequest request{.path = look.collection, .options = {.secondary = true}};
  const bool lists = look.what == Look::For::changes || look.what == Look::For::revision;
  if (lists) {
    request.path = with_query(request.path, look.what == Look::For::changes ? "limit=200" : "limit=1");
    request.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
  } else if (look.what == Look::For::watch) {
    // From a version that has long expired, so that no object comes.
    request.path = with_query(request.path, "watch=1&resourceVersion=1&timeoutSeconds=1");
  } else if (look.what == Look::For::rights) {
    request.method = "POST";
    request.path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
    request.body = R"({"spec":{"namespace":)" + json_quote(namespace_name) + "}}";
  }
  const auto read = lists ? summarize : look.what == Look::For::rights ? named_in : resources_of;
  return api.send(std::move(request), [read, on_done = std::move(on_done)](const ApiReply& reply) {
    on_done(reply.outcome == Outcome::ok ? read(Json::parse(reply.body))
                                         : CollectionSeen{.outcome = reply.outcome});
  });
}

}  // namespace leasekeeper::kube
