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
  EVENTUALLY(contains(a.log(), "Observed: would have paused for "));
  EVENTUALLY(contains(a.log(), "s; the controller exited instead"));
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

struct PodShape {
  std::string owner_kind = "ReplicaSet";
  std::string owner;
  std::string labels;  // members of a JSON object
  int restarts = 0;
  bool host_network = false;
};

// As a kubelet would report it.
void create_pod(const Site& site, const std::string& name, const PodShape& shape) {
  site.api().create(site.path("pods"),
                    fmt::format(R"({{"metadata":{{"name":"{}","labels":{{{}}},
      "ownerReferences":[{{"apiVersion":"apps/v1","kind":"{}","name":"{}","uid":"u","controller":true}}]}},
      "spec":{{"serviceAccountName":"controller","hostNetwork":{},"containers":[{{"name":"c","image":"c"}}]}}}})",
                                name, shape.labels, shape.owner_kind, shape.owner, shape.host_network));
  site.api().patch(site.path("pods") + "/" + name + "/status",
                   fmt::format(R"({{"status":{{"phase":"Running","containerStatuses":[
      {{"name":"c","image":"c","imageID":"c","ready":true,"restartCount":{},"state":{{"running":{{}}}}}}]}}}})",
                               shape.restarts));
}

// Of the Deployment web, with the sidecar.
void create_running_pod(const Site& site, const std::string& name, const std::string& hash, int restarts) {
  create_pod(site, name,
             {.owner = "web-" + hash,
              .labels = R"("leasekeeper.io/sidecar":"true","pod-template-hash":")" + hash + "\"",
              .restarts = restarts});
}

TEST_CASE("fleet: status -A and doctor -A have a row for each election, and miss a standby") {
  Site site(shared_api());
  const Replica a(site, "a");
  create_lease(site, "not-ours", "somebody", 3600);
  create_lease(site, "controller-restart", "a_turn", 3600);
  create_lease(site, "heartbeat", "heartbeat_1", 3600);
  create_lease(site, "free", "", 1);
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
  REQUIRE(rows.size() == 2);
  CHECK(rows[1]["name"].text() == "not-ours");
  CHECK(rows[1]["leasekeeper"].boolean() == false);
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

// Those of `doctor -A` whose first Lease is in the site.
std::vector<Json> without_keeper(const Site& site, const std::string& token) {
  auto rows =
      Json::parse(run(command(site, {"doctor", "-A", "-o", "json"}, token)).output)["withoutKeeper"].items();
  std::erase_if(rows, [&](const Json& row) {
    return !row["leases"].items().at(0).text().starts_with(site.name_space() + "/");
  });
  return rows;
}

TEST_CASE("fleet: doctor -A ranks the controllers with no keeper, and gives each a command or a reason") {
  const Site site(shared_api()), elsewhere(shared_api());
  const auto& admin = site.api().admin_token();
  const auto far_pod = elsewhere.name_space() + "-0";
  site.create_workload("deployments", "shop");
  create_pod(site, "shop-1", {.owner = "shop-x", .labels = R"("pod-template-hash":"x")", .restarts = 4});
  create_pod(site, "shop-2", {.owner = "shop-y", .labels = R"("pod-template-hash":"y")", .restarts = 5});
  create_pod(site, "net-1", {.owner_kind = "DaemonSet", .owner = "net", .restarts = 3, .host_network = true});
  create_pod(site, "odd-1", {.owner_kind = "StatefulSet", .owner = "$(odd)", .restarts = 2});
  create_pod(elsewhere, far_pod, {.owner_kind = "StatefulSet", .owner = "far", .restarts = 1});
  create_running_pod(site, "has-keeper", "one", 20);
  for (const std::string holder :
       {"shop-1_a", "shop-1_b", "net-1", "odd-1", far_pod.c_str(), "has-keeper_a", "laptop"})
    create_lease(site, "of-" + holder.substr(0, holder.find('_')) + holder.back(), holder, 3600);
  create_lease(site, "abandoned", "gone", 15, "2020-01-01T00:00:00.000000Z");
  const auto leases = site.api().get(site.leases_path())["items"].dump();

  const auto rows = without_keeper(site, admin);
  REQUIRE(rows.size() == 5);
  CHECK(rows[0]["workload"].text() == "Deployment/shop");
  CHECK(rows[0]["leases"].items().size() == 2);
  CHECK(rows[0]["restarts"].integer() == 9);
  CHECK(rows[0]["leaderChanges"].integer() == 7);
  CHECK(contains(rows[1]["whyNot"].text(), "hostNetwork"));
  CHECK(contains(rows[2]["whyNot"].text(), "wherever they are made"));
  CHECK(contains(rows[3]["command"].text(), "patch statefulset far -n " + elsewhere.name_space()));
  CHECK(contains(rows[4]["whyNot"].text(), "its holder laptop"));
  for (const auto& row : rows) CHECK(bool(row["command"]) != bool(row["whyNot"]));
  CHECK(site.api().get(site.leases_path())["items"].dump() == leases);

  // The printed command is run as it is, from a kubeconfig whose path a shell would take apart.
  const auto kubeconfig = site.api().write_kubeconfig(site.directory() + "/it's $HOME", site.api().url(),
                                                      admin, site.name_space());
  const auto finished = run({built("leasekeeper"), "doctor", "--kubeconfig", kubeconfig});
  check_says(finished, 0, "leasekeeper serves no Lease");
  check_says(finished, 0, "DaemonSet/net in " + site.name_space() + ": ");
  for (const auto& line : lines(finished.output)) {
    if (line.starts_with("  kubectl "))
      CHECK(run({"sh", "-c", line}, {{"HOME", site.directory()}}).status == 0);
  }
  const auto labels =
      site.api().get(site.path("deployments", "apps") + "/shop")["spec"]["template"]["metadata"]["labels"];
  CHECK(labels["leasekeeper.io/inject"].text() == "true");
}

TEST_CASE("fleet: doctor -A makes do with the pods that the caller may list") {
  Site site(shared_api());
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
  site.api().create(rbac + "clusterroles", fmt::format(R"({{"metadata":{{"name":"{}"}},
      "rules":[{{"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["list"]}}]}})",
                                                       site.name_space()));
  site.api().create(rbac + "clusterrolebindings", fmt::format(R"({{"metadata":{{"name":"{0}"}},
      "roleRef":{{"kind":"ClusterRole","name":"{0}"}},"subjects":[{{"kind":"User","name":"{1}"}}]}})",
                                                              site.name_space(), site.user()));
  create_pod(site, "db-0", {.owner_kind = "StatefulSet", .owner = "db", .restarts = 2});
  create_lease(site, "db", "db-0", 3600);
  EVENTUALLY(without_keeper(site, site.token()).size() == 1);
  CHECK_FALSE(without_keeper(site, site.token()).at(0)["restarts"]);
  site.grant({"", "pods", {"list"}});
  CHECK(without_keeper(site, site.token()).at(0)["restarts"].integer() == 2);
}

TEST_CASE("fleet: a slow doctor says what it waits for, and its JSON stays whole") {
  const Site site(shared_api());
  Proxy proxy(site.api().port());
  proxy.delay_replies(700ms);
  const auto kubeconfig = site.api().write_kubeconfig(site.directory() + "/slow", proxy.url(),
                                                      site.api().admin_token(), site.name_space());
  const auto finished = run({built("leasekeeper"), "doctor", "-A", "-o", "json", "--kubeconfig", kubeconfig});
  CHECK(contains(finished.errors, "s, waiting for GET /api"));
  CHECK(Json::parse(finished.output)["withoutKeeper"]);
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
