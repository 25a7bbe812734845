#include "kube/pods.h"

#include <doctest/doctest.h>

#include "base/json.h"
#include "kube/fixtures.h"

namespace leasekeeper::kube {
namespace {

TEST_CASE_FIXTURE(Sandbox, "pod: a host name counts only beside a service account") {
  CHECK(own_pod(folder()).name.empty());
  write("namespace", "apps\n");
  CHECK_FALSE(own_pod(folder()).name.empty());
  CHECK(own_pod(folder()).namespace_name == "apps");
  set("POD_NAME", "web-0");
  CHECK(own_pod(folder()).name == "web-0");
}

TEST_CASE_FIXTURE(Sandbox, "pod: a name with no namespace is no pod") {
  set("POD_NAME", "web-0");
  CHECK(own_pod(folder()).name.empty());
  set("POD_NAMESPACE", "apps");
  CHECK(own_pod(folder()).name == "web-0");
}

TEST_CASE("event: it is about the pod, or else about the Lease") {
  EventInfo event{
      .namespace_name = "apps", .pod_name = "web-0", .lease_namespace = "kube-system", .lease_name = "l"};
  CHECK(event_request(event).path == "/api/v1/namespaces/apps/events");
  CHECK(Json::parse(event_request(event).body)["involvedObject"]["name"].text() == "web-0");
  event.pod_name.clear();
  CHECK(event_request(event).path == "/api/v1/namespaces/kube-system/events");
  CHECK(Json::parse(event_request(event).body)["involvedObject"]["kind"].text() == "Lease");
}

TEST_CASE("event: long and broken text is cut between characters") {
  const auto body = Json::parse(
      event_request({.lease_name = std::string(253, 'a'), .message = std::string(2000, '\xff')}).body);
  CHECK(body["message"].text().size() == 1023);
  CHECK(body["metadata"]["labels"]["leasekeeper.io/lease"].text().size() == 63);
}

TEST_CASE("pod: its name stays one segment of the path") {
  CHECK(eviction_request("apps", "a/../b?").path == "/api/v1/namespaces/apps/pods/a%2F..%2Fb%3F/eviction");
  CHECK(label_request("apps", "web-0", "leader").body ==
        R"({"metadata":{"labels":{"leasekeeper.io/role":"leader"}}})");
}

}  // namespace
}  // namespace leasekeeper::kube
