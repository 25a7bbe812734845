// Proxy mode: real controllers come through outages with their own election on.
#include <fmt/core.h>

#include <future>
#include <list>
#include <random>

#include "e2e/proxied.h"
#include "support/client_go.h"
#include "support/control_plane.h"
#include "support/faults.h"

namespace leasekeeper::support {
namespace {

const Words short_latency = {"--slow-latency", "250ms"};

// kube-scheduler or kube-controller-manager, leading through the relay.
struct Component {
  Component(const Words& command, SiteOptions site_options = {})
      : site(shared_api(), std::move(site_options)) {
    auto options = proxied(command + election_flags(site), Form::wrapper, short_latency);
    options.start = false;
    replica.emplace(site, "a", options).use_admin_token();
    const Fd turn = await_turn_to_start(site.api());
    replica->start_keeper();
    EVENTUALLY(contains(replica->log(), "successfully acquired lease"));
    pid = replica->await_controller();
  }

  void check_undisturbed() {
    EVENTUALLY(replica->state() == "running");
    site.await_renewals(3);
    CHECK(replica->controller_pid() == pid);
    CHECK(site.term() == 0);
    CHECK_FALSE(contains(replica->log(), "failed to renew lease"));
  }

  Site site;
  std::optional<Replica> replica;
  pid_t pid = 0;
};

TEST_CASE("proxy: kube-scheduler keeps its process and its Lease through an outage of 60 s" *
          doctest::timeout(200)) {
  Component scheduler(kube_scheduler(relay_kubeconfig), {.timings = default_timings});
  scheduler.replica->proxy().refuse();
  sleep_for(60s);
  CHECK(stopped(scheduler.pid));
  scheduler.replica->proxy().heal();
  scheduler.check_undisturbed();
  CHECK(scheduler.replica->status()["protected"].boolean() == true);
  CHECK(scheduler.replica->status()["lease"].text() == scheduler.site.name_space() + "/controller");
}

// A stock operator that stayed up would make about as many, by its elector alone.
TEST_CASE("proxy: in an outage a paused operator costs the load balancer one attempt in a retry period" *
          doctest::timeout(200)) {
  WidgetSite site({.timings = default_timings});
  Replica a(site, "a", proxied(widget_operator(site)));
  const Run first = a.await_run(1);
  a.proxy().hang_up();
  EVENTUALLY(stopped(first.pid()));
  const int before = a.proxy().connections_accepted();
  const Time began = now();
  sleep_for(30s);
  const int attempts = a.proxy().connections_accepted() - before;
  CHECK(attempts <= (now() - began) / default_timings.retry_period + 2);

  a.proxy().heal();
  const auto widget = widgets_path(site) + "/busy";
  site.api().patch(widget, R"({"spec":{"size":2}})");
  EVENTUALLY(site.api().get(widget)["status"]["size"].integer() == 2);
  CHECK(a.controller_pid() == first.pid());
}

void check_comes_through_every_fault(const Words& command) {
  Component component(command);
  for (const auto& fault : api_faults()) {
    INFO(fault.name);
    fault.inflict(component.site, {&component.replica->proxy()});
    component.check_undisturbed();
  }
}

TEST_CASE("proxy: kube-scheduler comes through the seven faults" * doctest::timeout(200)) {
  check_comes_through_every_fault(kube_scheduler(relay_kubeconfig));
}

TEST_CASE("proxy: kube-controller-manager comes through the seven faults" * doctest::timeout(200)) {
  check_comes_through_every_fault(kube_controller_manager(relay_kubeconfig, "ttl"));
}

void check_operator_comes_through(std::size_t number) {
  ProxiedPair pair(number % 2 == 0 ? Form::wrapper : Form::sidecar, short_latency);
  pair.site.await_renewals(2);
  api_faults().at(number).inflict(pair.site, {&pair.b.proxy(), &pair.a.proxy()});
  pair.check_undisturbed();
}

TEST_CASE("proxy: the operator when all traffic stalls for 5 s") { check_operator_comes_through(0); }
TEST_CASE("proxy: the operator when all traffic stalls for 20 s") { check_operator_comes_through(1); }
TEST_CASE("proxy: the operator when connections are refused for 30 s") { check_operator_comes_through(2); }
TEST_CASE("proxy: the operator when replies are 3.5 s late for 40 s") { check_operator_comes_through(3); }
TEST_CASE("proxy: the operator when replies are 6 s late for 40 s") { check_operator_comes_through(4); }
TEST_CASE("proxy: the operator when a write commits and goes silent") { check_operator_comes_through(5); }
TEST_CASE("proxy: the operator when open connections die silently") { check_operator_comes_through(6); }

// Each pause outlasts the elector's renew deadline, so that one inside a round would be fatal.
void pause_at_random(Replica& replica, const Site& site, int times, unsigned seed) {
  std::mt19937 random(seed);
  const pid_t pid = replica.await_controller();
  for (int count = 0; count < times; ++count) {
    sleep_for(site.timings().retry_period * (100 + random() % 200) / 100);
    replica.proxy().refuse();
    eventually("the controller is paused", [&] { return stopped(pid); });
    sleep_for(site.timings().renew_deadline + 200ms);
    replica.proxy().heal();
    eventually("the controller resumes", [&] { return alive(pid) && !stopped(pid); });
  }
}

TEST_CASE("proxy: 200 pauses at random phases of the renewal round lose no election" *
          doctest::timeout(300)) {
  constexpr int pauses_each = 10;
  std::list<Component> components;
  components.emplace_back(kube_scheduler(relay_kubeconfig));
  components.emplace_back(kube_controller_manager(relay_kubeconfig, "ttl"));
  std::list<WidgetSite> sites;
  std::list<Replica> operators;
  for (int count = 0; count < 18; ++count) {
    Site& site = sites.emplace_back(SiteOptions{}, false);
    operators.emplace_back(site, "a", proxied(widget_operator(site))).await_run(1);
  }

  std::list<std::future<void>> running;
  const auto begin = [&](Replica& replica, const Site& site) {
    running.push_back(std::async(std::launch::async, pause_at_random, std::ref(replica), std::cref(site),
                                 pauses_each, running.size()));
  };
  for (auto& component : components) begin(*component.replica, component.site);
  for (auto& replica : operators) begin(replica, sites.front());
  for (auto& one : running) one.get();

  sleep_for(quarter_timings.retry_period * 2);  // for a round after the last resume
  for (auto& component : components) component.check_undisturbed();
  for (const auto& replica : operators) {
    CHECK(replica.metric("leasekeeper_pauses_total") >= pauses_each);
    CHECK(replica.metric("leasekeeper_restarts_total") == 0);
    CHECK_FALSE(contains(replica.log(), "leader election lost"));
  }
}

TEST_CASE(
    "proxy: a stock operator exits in the outage that a proxied one comes through with no second list") {
  WidgetSite other;
  StockOperator stock(other, "stock");
  EVENTUALLY(!other.record().runs().empty());
  ProxiedPair pair;
  pair.site.await_renewals(4);  // An informer lists again if its watch ends within a second.
  const auto lists = pair.a.metric("leasekeeper_proxy_requests_total", R"(verb="list")");

  for (Proxy* proxy : {&stock.proxy(), &pair.b.proxy(), &pair.a.proxy()}) proxy->refuse();
  CHECK(stock.process().wait() == 1);
  CHECK(stock.process().logged("leader election lost"));
  sleep_for(past_expiry);
  pair.site.api().patch(widgets_path(pair.site) + "/busy", R"({"spec":{"size":7}})");
  for (Proxy* proxy : {&pair.b.proxy(), &pair.a.proxy()}) proxy->heal();

  EVENTUALLY(pair.site.api().get(widgets_path(pair.site) + "/busy")["status"]["size"].integer() == 7);
  pair.check_undisturbed();
  CHECK(pair.a.metric("leasekeeper_proxy_requests_total", R"(verb="list")") == lists);
}

TEST_CASE("proxy: a watch whose connection died silently is ended and the next change is seen") {
  WidgetSite site({}, false);
  Replica a(site, "a", proxied(widget_operator(site)));
  a.await_run(1);
  site.await_renewals(4);
  a.proxy().silence_open_connections();
  site.api().patch(widgets_path(site) + "/busy", R"({"spec":{"size":7}})");
  EVENTUALLY(site.api().get(widgets_path(site) + "/busy")["status"]["size"].integer() == 7);
  EVENTUALLY(a.metric("leasekeeper_proxy_ended_watches_total") >= 2);
  CHECK(a.metric("leasekeeper_restarts_total") == 0);
}

TEST_CASE("proxy: a keeper that is killed and restarted within the permit costs the controller nothing") {
  ProxiedPair pair(Form::sidecar, {}, {.timings = default_timings});
  for (Replica* replica : {&pair.a, &pair.b}) {
    const auto kubeconfig = contents(replica->relay_kubeconfig_path());
    const pid_t pid = replica->await_controller();
    replica->keeper().signal(SIGKILL);
    sleep_for(3s);
    replica->start_keeper();
    EVENTUALLY(replica->controller_pid() == pid);
    CHECK(contents(replica->relay_kubeconfig_path()) == kubeconfig);
  }
  // By now an elector whose renewals failed would have given up.
  THROUGHOUT(default_timings.renew_deadline, alive(pair.first.pid()) && !stopped(pair.first.pid()));
  pair.check_undisturbed();
}

TEST_CASE("proxy: a keeper that chose its own port comes back on it, and says so if it is taken") {
  Site site(shared_api());
  Replica a(site, "a", proxied({"sleep", "300"}, Form::sidecar, {"--proxy-listen=127.0.0.1:0"}));
  const RelayAccess relay(a.relay_kubeconfig_path());
  const auto answers = [&] { return fetch(relay.request("GET", "/version")).ok(); };
  // While a connection lingers on the port, the kernel gives it to no other case.
  const Fd lingering = connect_to(relay.port);
  EVENTUALLY(answers());
  a.start_keeper();
  EVENTUALLY(answers());

  a.keeper().signal(SIGKILL);
  EVENTUALLY(!connect_to(relay.port));
  const Fd taken = listen_on(relay.port);
  a.start_keeper();
  CHECK(a.keeper().wait() == 1);
  CHECK(contains(a.log(), "cannot listen on " + address(relay.port)));
}

TEST_CASE("proxy: a keeper that is restarted under a paused controller knows the Lease and resumes it") {
  ProxiedPair pair(Form::sidecar);
  for (Replica* replica : {&pair.b, &pair.a}) replica->proxy().refuse();
  EVENTUALLY(stopped(pair.first.pid()));
  pair.a.start_keeper();
  sleep_for(past_expiry);
  for (Replica* replica : {&pair.b, &pair.a}) replica->proxy().heal();
  pair.check_undisturbed();
}

TEST_CASE("proxy: the keeper's token and the cluster's CA rotate under a running operator" *
          doctest::timeout(200)) {
  ControlPlane control_plane;
  const Api& api = control_plane.api();
  WidgetSite site({}, true, api);
  // The first token dies with its Secret.
  api.create(site.path("secrets"), R"({"metadata":{"name":"first"}})");
  const auto first_token =
      api.create(
             site.path("serviceaccounts") + "/controller/token",
             R"({"spec":{"boundObjectRef":{"apiVersion":"v1","kind":"Secret","name":"first"}}})")["status"]
                                                                                                 ["token"]
                                                                                                     .text();
  auto options = proxied(widget_operator(site));
  options.start = false;
  Replica a(site, "a", options);
  api.write_kubeconfig(a.kubeconfig(), a.proxy().url(), first_token, site.name_space());
  a.start_keeper();
  const Run first = a.await_run(1);

  api.write_kubeconfig(a.kubeconfig(), a.proxy().url(), site.token(), site.name_space());
  api.remove(site.path("secrets") + "/first");
  make_certificate(api.serving_certificate(), "/CN=another");
  control_plane.start_api_server();
  control_plane.wait_until_ready();

  api.patch(widgets_path(site) + "/busy", R"({"spec":{"size":7}})");
  EVENTUALLY(api.get(widgets_path(site) + "/busy")["status"]["size"].integer() == 7);
  CHECK(fetch(api.request("GET", site.lease_path(), "", first_token)).status == 401);
  CHECK(a.controller_pid() == first.pid());
}

}  // namespace
}  // namespace leasekeeper::support
