// The keeper's calls fail for a reason of its own, which must not cost what the kubelet would have done.
#include <fmt/core.h>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

// An admission policy that answers every write to a Lease in the site's namespace with 422.
void reject_lease_writes(const Site& site) {
  const std::string group = "/apis/admissionregistration.k8s.io/v1/";
  site.api().create(group + "validatingadmissionpolicies",
                    fmt::format(R"({{"metadata":{{"name":"{0}"}},"spec":{{
      "matchConstraints":{{"namespaceSelector":{{"matchLabels":{{"kubernetes.io/metadata.name":"{0}"}}}},
        "resourceRules":[{{"apiGroups":["*"],"apiVersions":["*"],"resources":["leases"],"operations":["CREATE","UPDATE"]}}]}},
      "validations":[{{"expression":"false"}}]}}}})",
                                site.name_space()));
  site.api().create(
      group + "validatingadmissionpolicybindings",
      fmt::format(
          R"({{"metadata":{{"name":"{0}"}},"spec":{{"policyName":"{0}","validationActions":["Deny"]}}}})",
          site.name_space()));
  const auto trial =
      site.api().request("POST", site.leases_path() + "?dryRun=All", R"({"metadata":{"name":"x"}})");
  EVENTUALLY(fetch(trial).status == 422);
}

void check_hung_controller_is_restarted(const Replica& replica) {
  EVENTUALLY(replica.ready());
  replica.tell("health=hang");
  CHECK(replica.await_run(2).start.reason == "stuck");
}

TEST_CASE("refusal: with 403 on the Lease a hung always-on controller is restarted") {
  Site site(shared_api(), {.rights = std::vector<Right>{{.resource = "events", .verbs = {"create"}}}});
  const Replica a(site, "a", {.flags = always_on + health_check});
  check_hung_controller_is_restarted(a);
  CHECK(contains(problem(a, "lease-refused"), "403"));
  EVENTUALLY(!events(site, "Misconfigured").empty());
}

TEST_CASE("refusal: with 422 on every write a hung always-on controller is restarted") {
  Site site(shared_api());
  reject_lease_writes(site);
  const Replica a(site, "a", {.flags = always_on + health_check});
  check_hung_controller_is_restarted(a);
  CHECK(contains(problem(a, "lease-refused"), "422"));
}

TEST_CASE("refusal: with a namespace that does not exist a hung always-on controller is restarted") {
  Site site(shared_api());
  Replica a(site, "a", {.flags = always_on + health_check + Words{"--namespace", "absent"}, .start = false});
  a.use_admin_token();
  a.start_keeper();
  check_hung_controller_is_restarted(a);
}

TEST_CASE("refusal: with a kubeconfig that never appears a hung always-on controller is restarted") {
  Site site(shared_api());
  const Replica a(site, "a",
                  {.flags = always_on + health_check + Words{"--kubeconfig", site.directory() + "/none"}});
  check_hung_controller_is_restarted(a);
}

TEST_CASE("refusal: a keeper that stays cut off excuses a hung controller for --max-outage and no longer") {
  Site site(shared_api());
  Replica a(site, "a", {.flags = always_on + health_check + Words{"--max-outage", "8s"}});
  EVENTUALLY(a.leads());
  a.proxy().refuse();
  const Time cut_off = now();
  check_hung_controller_is_restarted(a);
  CHECK(a.runs().at(0).time_of("SIGTERM") > cut_off + 7s);
}

TEST_CASE("refusal: an exclusive replica whose every write gets 422 is not ready") {
  ExclusiveSite site;
  reject_lease_writes(site);
  const Replica a(site, "a");
  EVENTUALLY(contains(problem(a, "lease-refused"), "422"));
  THROUGHOUT(3s, !a.ready());
}

}  // namespace
}  // namespace leasekeeper::support
