#include "relay/api_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/string_tools.h"
#include "kube/names.h"
#include "kube/url.h"

namespace leasekeeper::relay {
namespace {

using Parts = std::vector<std::string_view>;

// As split(), but with no copies, since this is done for every request.
Parts parts_of(std::string_view text, char separator) {
  Parts parts;
  if (!text.empty()) parts.reserve(8);
  while (!text.empty()) {
    const auto part = text.substr(0, text.find(separator));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

std::optional<std::string_view> parameter(const Parts& query, std::string_view name) {
  for (const std::string_view one : query) {
    const auto equals = std::min(one.find('='), one.size());
    if (one.substr(0, equals) == name) return one.substr(std::min(equals + 1, one.size()));
  }
  return std::nullopt;
}

// As the API server reads a flag in a query.
bool is_on(std::optional<std::string_view> value) {
  return value && *value != "0" && lower_case(*value) != "false";
}

std::string_view verb_of(std::string_view method, bool named, bool watch) {
  if (method == "GET" || method == "HEAD") return watch ? "watch" : named ? "get" : "list";
  if (method == "POST") return "create";
  if (method == "PUT") return "update";
  if (method == "PATCH") return "patch";
  return method == "DELETE" ? "delete" : "other";
}

constexpr std::size_t longest_collection = 512;

// Empty for a wait for one object, and for one with so long a selector that it is not worth remembering.
std::string collection_of(std::string_view path, const Parts& query) {
  if (parameter(query, "fieldSelector").value_or("").find("metadata.name%3D") != std::string::npos ||
      parameter(query, "fieldSelector").value_or("").find("metadata.name=") != std::string::npos)
    return "";
  std::string collection(path);
  for (const auto* name : {"fieldSelector", "labelSelector"}) {
    if (const auto value = parameter(query, name); value && !value->empty())
      collection = kube::with_query(collection, fmt::format("{}={}", name, *value));
  }
  return collection.size() <= longest_collection ? collection : "";
}

void read_position(const Parts& query, ApiRequest& request) {
  const auto version = parameter(query, "resourceVersion").value_or("");
  const auto token = parameter(query, "continue").value_or("");
  request.version = kube::parse_version(version);
  request.continues = !token.empty();
  if (request.continues || (!version.empty() && version != "0"))
    request.position = std::hash<std::string_view>()(request.continues ? token : version);
  request.lists_first = is_on(parameter(query, "sendInitialEvents"));
  request.wants_exact_version = parameter(query, "resourceVersionMatch") == "Exact";
}

}  // namespace

std::string with_parameter(std::string_view target, std::string_view name, std::string_view value) {
  const auto mark = std::min(target.find('?'), target.size());
  std::string changed(target.substr(0, mark));
  for (const auto one : parts_of(target.substr(std::min(mark + 1, target.size())), '&')) {
    if (one.substr(0, one.find('=')) != name) changed = kube::with_query(changed, std::string(one));
  }
  return value.empty() ? changed : kube::with_query(changed, fmt::format("{}={}", name, value));
}

// A resource's path is /api/v1 or /apis/GROUP/VERSION, then
// [watch/][namespaces/NS/]RESOURCE[/NAME[/SUBRESOURCE]].
ApiRequest classify(std::string_view method, std::string_view target, bool upgrade, bool over_http2) {
  const auto mark = std::min(target.find('?'), target.size());
  const auto query = parts_of(target.substr(std::min(mark + 1, target.size())), '&');
  const auto path = parts_of(target.substr(0, mark), '/');
  const std::size_t prefix = path.empty() ? 0 : path[0] == "api" ? 2 : path[0] == "apis" ? 3 : path.size();
  auto rest = std::span(path).subspan(std::min(prefix, path.size()));

  const bool watch_in_path = !rest.empty() && rest[0] == "watch";
  bool watch = watch_in_path;
  if (watch) rest = rest.subspan(1);
  std::string_view namespace_name;
  if (rest.size() > 2 && rest[0] == "namespaces") {
    namespace_name = rest[1];
    rest = rest.subspan(2);
  }
  watch |= rest.size() == 1 && is_on(parameter(query, "watch"));
  const std::string_view subresource = rest.size() > 2 ? rest[2] : "";

  const bool connects = upgrade && !watch;  // a watch over a WebSocket is still a watch
  ApiRequest request{.verb = connects ? "connect" : verb_of(method, rest.size() != 1, watch),
                     .writes = connects || (method != "GET" && method != "HEAD" && method != "OPTIONS"),
                     .long_running = watch || upgrade || subresource == "log" || subresource == "proxy",
                     .eviction = subresource == "eviction",
                     .timeout = parse_duration(parameter(query, "timeout").value_or("")).value_or(0s)};

  if (method == "GET" && request.lists_or_watches()) read_position(query, request);
  // /apis, a group, a version, or the CRD or APIService behind one.
  request.is_discovery =
      method == "GET" && prefix == 3 && mark <= longest_collection &&
      (rest.empty() ||
       (rest.size() == 2 && (rest[0] == "customresourcedefinitions" || rest[0] == "apiservices") && !watch));
  if (request.is_discovery) request.collection = target.substr(0, mark);
  if (method == "GET" && rest.size() == 1 && !watch_in_path) {
    request.collection = collection_of(target.substr(0, mark), query);
    request.watch_timeout =
        parse_duration(std::string(parameter(query, "timeoutSeconds").value_or("")) + "s").value_or(0s);
    // client-go draws a timeout of five minutes or more at random. A round one is somebody's own choice,
    // unless Go's HTTP/2 or its second parameter comes with it.
    const bool is_drawn = request.watch_timeout % 1min != 0s || over_http2 || request.timeout > 0s;
    request.by_informer =
        parameter(query, "allowWatchBookmarks") == "true" && request.watch_timeout >= 5min && is_drawn;
  }

  const bool is_lease = prefix == 3 && !rest.empty() && path[1] == "coordination.k8s.io" && path[2] == "v1" &&
                        rest[0] == "leases" && rest.size() == (method == "POST" ? 1 : 2);
  if (is_lease && !request.long_running && method != "HEAD" && !parameter(query, "dryRun") &&
      kube::namespace_problem(namespace_name).empty()) {
    request.lease_namespace = namespace_name;
    if (rest.size() == 2) request.lease_name = rest[1];
    request.may_be_cached = !parameter(query, "resourceVersion").value_or("").empty();
    request.forced = is_on(parameter(query, "force"));
  }
  return request;
}

}  // namespace leasekeeper::relay
