// The keeper lends the pod's rights and its token to nobody.
#include <fmt/core.h>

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
  const pid_t pid = a.controller_pid();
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

}  // namespace
}  // namespace leasekeeper::support
