// The keeper lends the pod's rights and its token to nobody.
#include <fmt/core.h>

#include <atomic>

#include "e2e/proxied.h"

namespace leasekeeper::support {
namespace {

// The pod may impersonate the user "tenant", who may only read the Lease.
struct Applier {
  Applier() {
    const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
    const auto allow = [&](const std::string& user, const std::string& rule) {
      const auto name = fmt::format(R"("name":"{}-{}")", site.name_space(), user.size());
      site.api().create(rbac + "clusterroles",
                        fmt::format(R"({{"metadata":{{{}}},"rules":[{}]}})", name, rule));
      site.api().create(rbac + "clusterrolebindings",
                        fmt::format(R"({{"metadata":{{{0}}},"roleRef":{{"kind":"ClusterRole",{0}}},
                                        "subjects":[{{"kind":"User","name":"{1}"}}]}})",
                                    name, user));
    };
    allow(site.user(), R"({"apiGroups":[""],"resources":["users"],"verbs":["impersonate"]})");
    allow("tenant", R"({"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get"]})");
    site.api().create(site.leases_path(), R"({"metadata":{"name":"controller",
        "annotations":{"leasekeeper.io/exits-on-loss":"2026-01-01T00:00:00Z"}},"spec":{"leaseDurationSeconds":4}})");
    EVENTUALLY(a.state() == "running" && as_tenant("GET").ok());
  }

  Response as_tenant(const std::string& method, const std::string& body = "") const {
    auto request = relay.request(method, site.lease_path(), body);
    request.headers = request.headers + Words{"imPersonate-User: tenant", "User-Agent: " + user_agent};
    return fetch(request);
  }

  std::string user_agent = "applier";
  Site site{shared_api()};
  Replica a{site, "a", proxied({"sleep", "300"})};
  RelayAccess relay{a.relay_kubeconfig_path()};
};

TEST_CASE_FIXTURE(Applier, "lending: a Lease that the impersonated tenant may not update stays as it is") {
  const auto before = site.lease().dump();
  const pid_t pid = a.await_controller();
  for (const auto* agent : {"applier", "applier/leader-election"}) {
    user_agent = agent;
    CHECK(as_tenant(
              "PUT",
              fmt::format(R"({{"metadata":{},"spec":{{"holderIdentity":"me","leaseDurationSeconds":4}}}})",
                          as_tenant("GET").json()["metadata"].dump()))
              .status == 403);
  }
  THROUGHOUT(past_expiry, alive(pid));
  CHECK(site.lease().dump() == before);
}

TEST_CASE("lending: the pod's token does not follow a metrics page's redirect") {
  Site site(shared_api());
  const int port = reserve_port();
  std::atomic<int> named_with_token = 0, other = 0, other_with_token = 0;
  const auto answer = [&](const std::string& head, const HttpServer::Send& send) {
    const bool is_named = head.starts_with("GET /metrics ");
    (is_named ? named_with_token : other_with_token) += contains(head, site.token()) ? 1 : 0;
    other += is_named ? 0 : 1;
    send(fmt::format("HTTP/1.1 {} \r\nLocation: /other\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
                     is_named ? 302 : 200));
  };
  const HttpServer server(port, answer, site.api().client_ca());
  const Replica a(site, "a",
                  {.flags = quick_probes + Words{"--metrics-url", "https://" + address(port) + "/metrics"}});
  EVENTUALLY(other > 1);
  CHECK(named_with_token > 1);
  CHECK(other_with_token == 0);
}

TEST_CASE("lending: a token that was the pod's 70 rotations ago is still known as its own") {
  Site site(shared_api());
  Replica a(site, "a", proxied({"sleep", "300"}, Form::sidecar));
  const auto known = [&] {
    return Json::parse(contents(a.share() + "/relay.json"))["ownTokens"].items().size();
  };
  const auto rotate_to = [&](const std::string& token) {
    const auto before = known();
    site.api().write_kubeconfig(a.kubeconfig(), a.proxy().url(), token, site.name_space());
    EVENTUALLY(known() == before + 1);
  };
  EVENTUALLY(known() == 1);
  const auto read_once = site.issue_token();
  rotate_to(read_once);
  for (int count = 0; count < 70; ++count) rotate_to(site.issue_token());
  CHECK(
      fetch(RelayAccess(a.relay_kubeconfig_path()).request("GET", site.lease_path(), "", read_once)).status ==
      404);
  EVENTUALLY(a.status()["leases"].items().size() == 1);
}

}  // namespace
}  // namespace leasekeeper::support
