// Many controllers: trying it with no risk, and seeing them all.
#include <fmt/core.h>

#include "e2e/proxied.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("observe-only: the election is the controller's own, and an outage is recorded and not helped") {
  WidgetSite site;
  Replica a(site, "a", proxied(widget_operator(site), Form::sidecar, {"--observe-only"}));
  a.await_run(1);
  EVENTUALLY(a.leads());
  site.await_renewals(2);
  CHECK_FALSE(site.lease()["metadata"]["annotations"]);
  CHECK(contains(a.status()["whyUnprotected"].text(), "--observe-only"));

  a.proxy().refuse();
  CHECK(a.container().wait() == 1);
  CHECK(contains(a.controller_log(), "leader election lost"));
  sleep_for(past_expiry);
  a.proxy().heal();
  EVENTUALLY(events(site, "Observed").size() == 2);
  CHECK(contains(a.log(), "Observed: would have paused for "));
  CHECK(contains(a.log(), "s; the controller exited instead"));
  CHECK(a.decisions("Paused") + a.decisions("Elected") == 0);
  CHECK(a.status()["problems"].items().empty());
}

TEST_CASE("observe-only: a controller that is stuck is not restarted") {
  Site site(shared_api());
  const Replica a(site, "a", proxied({}, Form::wrapper, health_check + Words{"--observe-only"}));
  EVENTUALLY(a.ready());
  a.tell("health=fail");
  EVENTUALLY(contains(a.log(), "Observed: would have restarted the controller"));
  THROUGHOUT(2s, a.runs().size() == 1 && alive(a.runs().at(0).pid()));
}

// A pod of a Deployment, as a kubelet would report it.
void create_running_pod(const Site& site, const std::string& name, const std::string& hash, int restarts) {
  site.api().create(site.path("pods"), fmt::format(R"({{"metadata":{{"name":"{0}",
      "labels":{{"leasekeeper.io/sidecar":"true","pod-template-hash":"{1}"}},
      "ownerReferences":[{{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-{1}","uid":"u","controller":true}}]}},
      "spec":{{"serviceAccountName":"controller","containers":[{{"name":"c","image":"c"}}]}}}})",
                                                   name, hash));
  site.api().patch(site.path("pods") + "/" + name + "/status",
                   fmt::format(R"({{"status":{{"phase":"Running","containerStatuses":[
      {{"name":"c","image":"c","imageID":"c","ready":true,"restartCount":{},"state":{{"running":{{}}}}}}]}}}})",
                               restarts));
}

TEST_CASE("fleet: status -A and doctor -A have a row for each Lease that is served, and miss a standby") {
  Site site(shared_api());
  const Replica a(site, "a");
  create_lease(site, "not-ours", "somebody", 3600);
  create_running_pod(site, "a", "one", 2);
  a.await_run(1);
  site.await_renewals(2);
  check_says(on_lease(site, {"restart"}), 0, "restarted");
  const auto everywhere = [&](const Words& words) {
    return run(command(site, words + Words{"-A"}, site.api().admin_token()));
  };
  const auto own_rows = [&](const Json& rows) {
    auto items = rows.items();
    std::erase_if(items, [&](const Json& row) { return row["namespace"].text() != site.name_space(); });
    return items;
  };

  const auto rows = own_rows(Json::parse(everywhere({"status", "-o", "json"}).output));
  REQUIRE(rows.size() == 1);
  CHECK(rows[0]["holder"].text() == a.identity());
  CHECK(rows[0]["standbys"].integer() == 0);
  CHECK(rows[0]["restarts"].integer() == 3);
  CHECK("leasekeeper " + rows[0]["version"].text() + "\n" == must_run({built("leasekeeper"), "--version"}));
  check_says(everywhere({"status"}), 0, "STANDBYS");
  const auto warning = site.name_space() + "/controller: there is no standby";
  CHECK(contains(everywhere({"doctor"}).output, warning));
  check_says(on_lease(site, {"doctor"}, site.api().admin_token()), 0, "there is no standby");

  create_running_pod(site, "b", "two", 0);
  CHECK(own_rows(Json::parse(everywhere({"doctor", "-o", "json"}).output)["leases"])
            .at(0)["standbys"]
            .integer() == 1);
  CHECK_FALSE(contains(everywhere({"doctor"}).output, warning));
  check_says(run(command(site, {"status", "-A"})), 1, "in all namespaces");
}

TEST_CASE("fleet: outside a pod, with POD_NAME and no POD_NAMESPACE, Events are about the Lease") {
  Site site(shared_api());
  const Replica a(site, "a", {.environment = {{"POD_NAMESPACE", ""}}});
  EVENTUALLY(!events(site, "Elected").empty());
  CHECK(events(site, "Elected").at(0)["involvedObject"]["kind"].text() == "Lease");
  CHECK_FALSE(contains(a.log(), "answered 422"));
}

TEST_CASE("fleet: a request records who made it and why") {
  const Pair pair({}, least_rights());
  check_says(on_lease(pair.site, {"pause", "--reason", "moving \"the\" database\n"}), 0, "paused until");
  const auto request = Json::parse(on_lease(pair.site, {"status", "-o", "json"}).output)["lastRequest"];
  CHECK(request["by"].text() == pair.site.user());
  CHECK(request["reason"].text() == "moving \"the\" database\n");
  check_says(on_lease(pair.site, {"status"}), 0, "Last request: pause, by " + pair.site.user());
}

}  // namespace
}  // namespace leasekeeper::support
