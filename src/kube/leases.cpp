#include "kube/leases.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "kube/lease_json.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

constexpr Duration watch_grace = 2s;  // for the server to end a watch by itself

LeaseReply without_record(ApiReply reply) {
  // A 404 from a proxy in between says nothing about the Lease.
  if (reply.outcome == Outcome::not_found && Json::parse(reply.body)["reason"].text() != "NotFound") {
    reply.outcome = Outcome::failed;
  }
  return {.outcome = reply.outcome,
          .retry_after = reply.retry_after,
          .error = std::move(reply.error),
          .priority_level = std::move(reply.priority_level)};
}

LeaseReply with_record(ApiReply reply) {
  if (reply.outcome != Outcome::ok) return without_record(std::move(reply));
  auto record = decode_lease(Json::parse(reply.body));
  if (!record) return {.error = not_a_lease};
  return {
      .outcome = Outcome::ok, .record = std::move(record), .priority_level = std::move(reply.priority_level)};
}

}  // namespace

LeaseClient::LeaseClient(ApiClient& api, std::string namespace_name, std::string name)
    : api_(api), namespace_(std::move(namespace_name)), name_(std::move(name)) {}

CallHandle LeaseClient::read(CallOptions options, std::function<void(LeaseReply)> on_done) {
  return send(request("GET", "get", options), std::move(on_done));
}

CallHandle LeaseClient::write(const LeaseWrite& write, CallOptions options,
                              std::function<void(LeaseReply)> on_done) {
  auto call = write.base ? request("PUT", "update", options) : request("POST", "create", options);
  call.body = write.only_annotations ? encode_annotated(*write.base, write.annotations)
                                     : encode_lease(write, namespace_, name_);
  if (write.dry_run) call.path += "?dryRun=All";
  if (write.base) return send(std::move(call), std::move(on_done));

  call.path = leases_path(namespace_);
  return send(std::move(call), [on_done = std::move(on_done), name = namespace_](LeaseReply reply) {
    // Not `not_found`, which would be an invitation to create the Lease.
    if (reply.outcome == Outcome::not_found) {
      reply = {.outcome = Outcome::rejected,
               .error = fmt::format(
                   "there is no namespace \"{}\": create it, or choose another with --namespace", name)};
    }
    on_done(std::move(reply));
  });
}

CallHandle LeaseClient::annotate(const LeaseRecord& base, const Annotations& annotations, CallOptions options,
                                 std::function<void(LeaseReply)> on_done) {
  return write(with_annotations(base, annotations), options, std::move(on_done));
}

CallHandle LeaseClient::watch(std::uint64_t version, CallOptions options, LeaseWatcher watcher) {
  const auto seconds =
      std::max(std::chrono::ceil<std::chrono::seconds>(options.timeout), std::chrono::seconds(1));
  options.timeout = seconds + watch_grace;
  auto call = request("GET", "watch", options);
  // The selector also lets a Role with resourceNames allow the watch.
  call.path =
      fmt::format("{}?watch=1&fieldSelector={}&resourceVersion={}&timeoutSeconds={}", leases_path(namespace_),
                  url_escape("metadata.name=" + name_), version, seconds.count());
  const auto stream = std::make_shared<WatchStream>(std::move(watcher));
  call.on_data = [stream](std::string_view piece) { return stream->take(piece); };
  auto handle =
      api_.send(std::move(call), [stream](ApiReply reply) { stream->end(without_record(std::move(reply))); });
  stream->tie_to(handle);
  return handle;
}

ApiRequest LeaseClient::request(std::string method, std::string_view verb, CallOptions options) const {
  return {.method = std::move(method),
          .path = leases_path(namespace_) + "/" + url_escape(name_),
          .permission = fmt::format("{} leases.coordination.k8s.io \"{}\" in namespace \"{}\"", verb, name_,
                                    namespace_),
          .options = options};
}

CallHandle LeaseClient::send(ApiRequest request, std::function<void(LeaseReply)> on_done) {
  return api_.send(std::move(request), [on_done = std::move(on_done)](ApiReply reply) {
    on_done(with_record(std::move(reply)));
  });
}

std::string leases_path(std::string_view namespace_name) {
  return fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", url_escape(namespace_name));
}

}  // namespace leasekeeper::kube
