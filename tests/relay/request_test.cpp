#include <doctest/doctest.h>

#include "relay/lease_body.h"
#include "relay/websocket.h"
#include "support/files.h"

namespace leasekeeper::relay {
namespace {

const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/n/leases";

TEST_CASE("relay: a request's verb is the API server's") {
  CHECK(classify("GET", "/api/v1/pods", false).verb == "list");
  CHECK(classify("GET", "/api/v1/namespaces/n", false).verb == "get");
  CHECK(classify("GET", "/api/v1/pods?watch=true", false).verb == "watch");
  CHECK(classify("GET", "/api/v1/pods?watch=false", false).verb == "list");
  CHECK(classify("GET", "/apis/apps/v1/watch/namespaces/n/deployments", false).verb == "watch");
  CHECK(classify("GET", "/api/v1/namespaces/n/pods/p/exec", true).writes);
  CHECK(classify("GET", "/api/v1/namespaces/n/pods/p/log", false).long_running);
  CHECK(classify("GET", "/api/v1/pods?watch=true", true).is_watch());
  CHECK_FALSE(classify("GET", "/api/v1/pods?watch=true", true).writes);
  CHECK(classify("GET", "/api/v1/namespaces/n/pods/p/exec?watch=true", true).writes);
  CHECK(classify("BREW", "/api/v1/pods", false).verb == "other");
}

TEST_CASE("relay: a collection is a path with its selectors, and not one object") {
  const auto collection = [](const std::string& target) { return classify("GET", target, false).collection; };
  CHECK(collection("/api/v1/pods?limit=500&labelSelector=a%3Db") == "/api/v1/pods?labelSelector=a%3Db");
  CHECK(collection("/api/v1/pods?labelSelector=&resourceVersion=7&watch=true") == "/api/v1/pods");
  CHECK(collection("/api/v1/pods?fieldSelector=metadata.name%3Dp&watch=true").empty());
  CHECK(collection("/api/v1/namespaces/n/pods/p").empty());
  CHECK(collection("/api/v1/pods?labelSelector=" + std::string(600, 'a')).empty());
  CHECK(classify("GET", "/api/v1/pods?allowWatchBookmarks=true&timeoutSeconds=412&watch=true", false)
            .by_informer);
  CHECK_FALSE(classify("GET", "/api/v1/pods?allowWatchBookmarks=true&watch=true", false).by_informer);
}

TEST_CASE("relay: only a real call on one Lease goes to the keeper") {
  CHECK(classify("PUT", leases + "/l?timeout=5s", false).lease_name == "l");
  CHECK(classify("PUT", leases + "/l?timeout=5s", false).timeout == 5s);
  CHECK(classify("POST", leases, false).lease_namespace == "n");
  for (const auto& target : {leases, leases + "?watch=1", leases + "/l?dryRun=All", leases + "/l/status"})
    CHECK(classify("GET", target, false).lease_namespace == "");
}

TEST_CASE("relay: a Lease in protobuf gives its holder, duration and labels") {
  const auto body = support::contents("tests/fuzz/seeds/relay/protobuf");
  const auto read = [](std::string_view bytes) {
    return read_lease_body(classify("POST", leases, false), "application/vnd.kubernetes.protobuf", bytes);
  };
  const auto lease = read(body);
  REQUIRE(lease.write.opaque == "");
  CHECK(lease.name == "l");
  CHECK(lease.write.holder == "me");
  CHECK(lease.write.duration == 15s);
  CHECK(lease.write.metadata ==
        R"({"labels":{"a":"b"},"ownerReferences":[{"controller":true,"kind":"Pod"}]})");
  for (std::size_t size = 0; size < body.size(); ++size) CHECK(read(body.substr(0, size)).write.opaque != "");
}

TEST_CASE("relay: a WebSocket passes unchanged, but for the answer to the relay's own ping") {
  const std::string pong("\x8a\0", 2);
  const std::string text = std::string("\x81\x7e\x01\0", 4) + pong + std::string(254, 'x');
  WebSocketFrames frames;
  frames.expect_pong();
  std::string out;
  const auto all = text + pong + pong;
  for (const char byte : all) {
    frames.pass({&byte, 1}, out);
    CHECK(frames.between_frames() == (out.empty() || out.size() >= text.size()));
  }
  CHECK(out == text + pong);
}

TEST_CASE("request: a watch is an informer's only if it asks as client-go does") {
  const auto by_informer = [](const std::string& query, bool over_http2) {
    return classify("GET", "/api/v1/pods?watch=true&" + query, false, over_http2).by_informer;
  };
  CHECK(by_informer("allowWatchBookmarks=true&timeoutSeconds=412", false));
  CHECK(by_informer("allowWatchBookmarks=true&timeoutSeconds=420", true));
  CHECK(by_informer("allowWatchBookmarks=true&timeout=7m0s&timeoutSeconds=420", false));
  CHECK_FALSE(by_informer("allowWatchBookmarks=true&timeoutSeconds=600", false));
  CHECK_FALSE(by_informer("allowWatchBookmarks=true&timeoutSeconds=290", true));
  CHECK_FALSE(by_informer("timeoutSeconds=412", true));
}

}  // namespace
}  // namespace leasekeeper::relay
