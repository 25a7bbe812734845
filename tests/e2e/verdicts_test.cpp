// Controllers that are up but useless, on real client-go. The keeper is told nothing but a short
// --stuck-after.
#include <fmt/core.h>

#include "e2e/commands.h"
#include "support/operator.h"

namespace leasekeeper::support {
namespace {

const Words survivor{"--bare", "--survives-loss"};

// With no more than a controller has anyway.
SiteOptions controllers_rights() {
  return {.rights = {{lease_right({"get", "update"}, "controller"),
                      lease_right({"create"}),
                      {"", "configmaps", {"list", "watch"}},
                      {"discovery.k8s.io", "endpointslices", {"list", "watch"}},
                      {"", "events", {"create"}}}}};
}

ReplicaOptions stand_in(Site& site, const std::string& name, const Words& arguments = {},
                        const Words& flags = {}) {
  return proxied(widget_operator(site, Words{"--stand-in=" + name} + arguments), Form::wrapper,
                 Words{"--stuck-after=3s"} + flags);
}

int verdicts(const Replica& replica, const std::string& verdict) {
  return static_cast<int>(replica.metric("leasekeeper_verdicts_total", verdict));
}

int restarts(const Replica& replica) {
  return static_cast<int>(replica.metric("leasekeeper_restarts_total", "stuck"));
}

void lose_lease(Site& site, Replica& replica) {
  replica.await_run(1);
  site.await_renewals(5);
  replica.proxy().refuse();
  sleep_for(past_expiry);
  replica.proxy().heal();
}

void add_endpoints(const Site& site) {
  site.api().create(site.path("endpointslices", "discovery.k8s.io"),
                    R"({"metadata":{"generateName":"web-"},"addressType":"IPv4","endpoints":[]})");
}

// A replica that serves how many EndpointSlices it knows of.
struct Gateway {
  Gateway(Site& site, const std::string& name, const Words& arguments, const Words& flags = {})
      : replica(site, name, stand_in(site, "gateway", arguments + Words{"--serve=" + address(port)}, flags)) {
    EVENTUALLY(knows() == "0");
  }

  std::string knows() const { return fetch({.url = "http://" + address(port)}).body; }
  bool serves() const { return replica.get("/in-service").ok() && !knows().empty(); }

  int port = reserve_port();
  Replica replica;
};

void endpoints_change_in_an_outage(const Site& site, const std::vector<Gateway*>& gateways) {
  sleep_for(2s);  // client-go treats a watch that ends at once in another way
  for (auto* gateway : gateways) gateway->replica.proxy().refuse();
  sleep_for(1s);
  add_endpoints(site);
  sleep_for(past_expiry);
  for (auto* gateway : gateways) gateway->replica.proxy().heal();
}

TEST_CASE("verdict: ingress-nginx's endpoints go stale on every replica, and one always serves" *
          doctest::timeout(200)) {
  Site site(shared_api(), controllers_rights());
  Gateway a(site, "a", survivor), b(site, "b", survivor);
  endpoints_change_in_an_outage(site, {&a, &b});
  CHECK(a.knows() + b.knows() == "00");

  const auto mended = [&] {
    if (!a.serves() && !b.serves()) throw std::runtime_error("no replica serves");
    return a.knows() + b.knows() == "11";
  };
  eventually("both know the endpoints", mended, 2min);
  for (const Replica* replica : {&a.replica, &b.replica}) {
    CHECK(verdicts(*replica, "informer-died") == 1);
    CHECK(restarts(*replica) == 1);
    CHECK(replica->metric("leasekeeper_pauses_total") == 0);
  }
  const std::string evidence = "it has not watched endpointslices in " + site.name_space();
  EVENTUALLY(!events(site, "Stuck").empty());
  CHECK(contains(events(site, "Stuck").front()["message"].text(), evidence));
  for (const auto* command : {"status", "doctor"})
    CHECK(contains(on_lease(site, {command}).output, evidence));
  const auto finding = Json::parse(on_lease(site, {"status", "-o", "json"}).output)["finding"];
  CHECK(finding["kind"].text() + " " + finding["certainty"].text() == "informer-died proof");
  CHECK(finding["subject"].text() == site.path("endpointslices", "discovery.k8s.io"));
}

TEST_CASE("verdict: a controller with no election is restarted too, unless the keeper only observes") {
  Site site(shared_api(), controllers_rights());
  Gateway a(site, "a", {"--leader-elect=false"}), b(site, "b", {"--leader-elect=false"}, {"--observe-only"});
  const pid_t observed = b.replica.await_controller();
  endpoints_change_in_an_outage(site, {&a, &b});
  EVENTUALLY(a.knows() == "1");
  EVENTUALLY(contains(problem(b.replica, "stuck"), "and they have changed"));
  CHECK(b.replica.controller_pid() == observed);
  CHECK(b.replica.decisions("Observed") == 1);

  const auto verdict = "the controller in " + site.name_space() + "/a was found stuck";
  for (const auto* name : {"status", "doctor"})
    EVENTUALLY(contains(run(command(site, {name}, site.api().admin_token())).output, verdict));
}

TEST_CASE("verdict: a loop of watches that ends at a 410 is suspected, and left running") {
  Site site(shared_api(), controllers_rights());
  install_widgets(site, false);  // whose history begins after version 1
  constexpr auto script =
      R"(for version in 0 0 1; do kubectl get --raw "$0?watch=1&timeoutSeconds=1&resourceVersion=$version"; done
                             exec sleep 600)";
  const Replica a(site, "a",
                  proxied({"sh", "-c", script, widgets_path(site)}, Form::wrapper, {"--stuck-after=2s"}));
  EVENTUALLY(contains(a.log(), R"("code":410)"));
  THROUGHOUT(6s, !a.status()["finding"]);  // It has missed nothing yet.
  site.api().remove(widgets_path(site) + "/busy");
  EVENTUALLY(a.metric("leasekeeper_suspicions_total", "informer-died") == 1);
  EVENTUALLY(contains(run(command(site, {"status"}, site.api().admin_token())).output, "/a was suspected"));
  THROUGHOUT(8s, a.get("/in-service").ok() && restarts(a) == 0);
}

TEST_CASE("verdict: a k0s component does not come back when the Lease is won again") {
  Site site(shared_api(), controllers_rights());
  Replica a(site, "a", stand_in(site, "component", survivor));
  lose_lease(site, a);
  a.await_run(2);
  CHECK(verdicts(a, "component-missing") == 1);
  CHECK(lines_logged(a, "does not watch configmaps") > 0);
}

TEST_CASE("verdict: a controller has stopped campaigning") {
  Site site(shared_api(), controllers_rights());
  Replica a(site, "a", stand_in(site, "quitter", survivor));
  lose_lease(site, a);
  a.await_run(2);
  CHECK(verdicts(a, "stopped-campaigning") == 1);
}

TEST_CASE("verdict: a watch is not read, in either version of HTTP") {
  Site site(shared_api(), controllers_rights());
  auto plain = stand_in(site, "deaf", {"--leader-elect=false"});
  plain.command = Words{"env", "DISABLE_HTTP2=1"} + plain.command;
  const Replica a(site, "a", stand_in(site, "deaf", {"--leader-elect=false"})), b(site, "b", plain);
  a.await_run(1);
  b.await_run(1);
  // Go takes in 4 MiB of a stream that is not read.
  const auto map = fmt::format(R"({{"metadata":{{"generateName":"big-"}},"data":{{"a":"{}"}}}})",
                               std::string(900 << 10, 'x'));
  for (int count = 0; count < 7; ++count) site.api().create(site.path("configmaps"), map);
  for (const Replica* replica : {&a, &b}) {
    EVENTUALLY(restarts(*replica) > 0);
    CHECK(lines_logged(*replica, "WatchEnded: events of configmaps") > 0);
    CHECK(verdicts(*replica, "watch-unread") > 0);
  }
  site.api().remove(site.path("configmaps"));
}

TEST_CASE("verdict: a token that was read once has been revoked") {
  Site site(shared_api(), controllers_rights());
  const Api& api = site.api();
  api.create(site.path("secrets"), R"({"metadata":{"name":"bound"}})");
  const auto token_file = site.directory() + "/token";
  write_file(
      token_file,
      api.create(
             site.path("serviceaccounts") + "/controller/token",
             R"({"spec":{"boundObjectRef":{"apiVersion":"v1","kind":"Secret","name":"bound"}}})")["status"]
                                                                                                 ["token"]
                                                                                                     .text());
  const auto options = [&](const std::string& elects) {
    auto options = stand_in(site, "old-token", {"--token-file=" + token_file, "--leader-elect=" + elects});
    options.start = false;
    return options;
  };
  Replica elector(site, "a", options("true")), plain(site, "b", options("false"));
  const auto give_token = [&](Replica& replica) {
    api.write_kubeconfig(replica.kubeconfig(), replica.proxy().url(), contents(token_file),
                         site.name_space());
  };
  for (Replica* replica : {&elector, &plain}) {
    give_token(*replica);
    replica->start_keeper();
    replica->await_run(1);
  }
  write_file(token_file, site.token());
  for (Replica* replica : {&elector, &plain}) give_token(*replica);
  site.await_renewals(4);
  api.remove(site.path("secrets") + "/bound");

  // The one loses its Lease and exits, as it would with no keeper. The other would have stayed as it is.
  elector.await_run(2);
  CHECK(contains(elector.log(), "leader election lost"));
  plain.await_run(2);
  CHECK(verdicts(plain, "stale-token") == 1);
}

TEST_CASE("verdict: a queue that finishes nothing is reported, by a page that was only found") {
  Site site(shared_api(), controllers_rights());
  const auto metrics = address(reserve_port());
  const Replica a(
      site, "a",
      stand_in(site, "hung-worker", {"--serve=" + metrics},
               {"--found-metrics-url=http://" + metrics + "/metrics", "--max-reconcile-time=3s"}));
  EVENTUALLY(contains(problem(a, "stuck"), R"(its work queue "widgets" has items waiting)"));
  CHECK(verdicts(a, "workers-hang") == 1);
  CHECK(a.get("/in-service").ok());
}

}  // namespace
}  // namespace leasekeeper::support
