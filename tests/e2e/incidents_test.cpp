// Five reported failures. Each case shows it without leasekeeper, and then the recovery with it.
// The controller managers see the whole API server, so each case gives its own a different job.
#include "e2e/e2e.h"
#include "support/client_go.h"
#include "support/control_plane.h"

namespace leasekeeper::support {
namespace {

// A controller with no leasekeeper, behind its own proxy.
struct Bare {
  explicit Bare(Site& where) : site(where), proxy(where.api().port()) {}

  void start(const Words& command) {
    process.emplace(Launch{
        .command = command, .log = site.directory() + "/bare.log", .environment = {{"POD_NAME", "bare"}}});
  }

  void start_controller_manager(const std::string& controllers) {
    const Fd turn = await_turn_to_start(site.api());
    const auto kubeconfig =
        site.api().write_kubeconfig(site.directory() + "/kubeconfig", proxy.url(), site.api().admin_token());
    start(kube_controller_manager(kubeconfig, controllers) + election_flags(site));
    EVENTUALLY(process->logged("successfully acquired lease"));
  }

  Site& site;
  Proxy proxy;
  std::optional<Process> process;
};

ReplicaOptions wrapped_controller_manager(const std::string& controllers) {
  return {.form = Form::sidecar,
          .flags = {"--slow-latency", "250ms"},
          .command = kube_controller_manager(own_kubeconfig, controllers) + Words{"--leader-elect=false"},
          .start = false};
}

pid_t start_controller_manager(const Site& site, Replica& replica) {
  const Fd turn = await_turn_to_start(site.api());
  replica.use_admin_token();
  replica.start_keeper();
  replica.start_container();
  EVENTUALLY(replica.container().logged("Started controller"));
  return replica.await_controller();
}

Words reconciler(const Site& site, const std::string& server, const std::string& flaw) {
  return {"api=" + site.api().directory(), "server=" + server, "namespace=" + site.name_space(),
          "watch=" + flaw};
}

void create_config_map(const Site& site, const std::string& name) {
  site.api().create(site.path("configmaps"), R"({"metadata":{"name":")" + name + R"("}})");
}

int count(Site& site, const std::string& replica, const std::string& event) {
  int total = 0;
  for (const auto& run : site.record().runs(replica)) total += run.count(event);
  return total;
}

TEST_CASE("incident: Flux source-controller #810 - a slow API server restarts the controller" *
          doctest::timeout(300)) {
  constexpr Duration lateness = 1500ms;
  Site without(shared_api());
  Bare bare(without);
  bare.start_controller_manager("replicaset-controller");
  bare.proxy.delay_replies(lateness);
  CHECK(bare.process->wait() != 0);
  CHECK(bare.process->logged("leaderelection lost"));

  Site site(shared_api());
  Replica a(site, "a", wrapped_controller_manager("replicaset-controller"));
  const pid_t pid = start_controller_manager(site, a);
  a.proxy().delay_replies(lateness);
  sleep_for(past_expiry);
  site.create_workload("replicasets", "while-slow");
  EVENTUALLY(site.has_pod_of("while-slow"));
  CHECK(a.controller_pid() == pid);
}

TEST_CASE("incident: k0s #5122 - a component stays down after the Lease is won back") {
  Site site(shared_api());
  Bare bare(site);
  bare.start(
      test_controller(site, reconciler(site, bare.proxy.url(), "not-restarted") + Words{"elect=bare-own"}));
  Replica a(site, "a",
            {.flags = always_on + Words{"--restart-on-log", "Lost leader lease"},
             .orders = reconciler(site, own_api_url, "not-restarted") + Words{"elect=a-own"}});
  create_config_map(site, "before");
  for (const auto* name : {"bare", "a"}) EVENTUALLY(count(site, name, "handled:before") > 0);

  for (Proxy* proxy : {&bare.proxy, &a.proxy()}) proxy->refuse();
  for (const auto* name : {"bare", "a"}) EVENTUALLY(count(site, name, "idle") == 1);
  for (Proxy* proxy : {&bare.proxy, &a.proxy()}) proxy->heal();
  EVENTUALLY(count(site, "bare", "leading") == 2);

  create_config_map(site, "after");
  EVENTUALLY(count(site, "a", "handled:after") > 0);
  CHECK(a.runs().at(1).start.reason == "stuck");
  CHECK(count(site, "bare", "handled:after") == 0);
  CHECK(bare.process->running());
}

TEST_CASE("incident: ingress-nginx #11287 - a healthy pod keeps stale routes after an outage") {
  Site site(shared_api());
  Bare bare(site);
  const int port = reserve_port();
  bare.start(test_controller(site, reconciler(site, bare.proxy.url(), "never-reconnects") +
                                       Words{"listen=" + std::to_string(port)}));
  const ReplicaOptions options{.flags = always_on + health_check + Words{"--max-outage", "3s"},
                               .orders = reconciler(site, own_api_url, "never-reconnects")};
  Replica a(site, "a", options);
  Replica b(site, "b", options);
  create_config_map(site, "old-route");
  for (const auto* name : {"bare", "a", "b"}) EVENTUALLY(count(site, name, "handled:old-route") > 0);
  for (const Replica* replica : {&a, &b})
    EVENTUALLY(replica->ready() && !replica->status()["holder"].text().empty());

  for (Proxy* proxy : {&bare.proxy, &a.proxy(), &b.proxy()}) proxy->refuse();
  create_config_map(site, "new-route");
  THROUGHOUT(past_expiry, a.ready() && b.ready());
  for (Proxy* proxy : {&bare.proxy, &a.proxy(), &b.proxy()}) proxy->heal();

  for (const Replica* replica : {&a, &b}) {
    EVENTUALLY(count(site, replica->name(), "handled:new-route") > 0);
    CHECK(replica->runs().at(1).start.reason == "outage");
    CHECK(count(site, replica->name(), "SIGCONT") == 0);
  }
  CHECK(count(site, "bare", "handled:new-route") == 0);
  CHECK(fetch({.url = "http://" + address(port) + "/healthz"}).ok());
}

TEST_CASE("incident: k0s #4637 - a reconciler that starts before it leads drops its first events") {
  Site site(shared_api());
  create_config_map(site, "chart");
  for (const auto* lease : {"bare-own", "controller"}) create_lease(site, lease, "crashed-predecessor", 4);
  const auto half_done = write_file(site.directory() + "/half-done-release", "");
  Bare bare(site);
  bare.start(
      test_controller(site, reconciler(site, bare.proxy.url(), "starts-early") + Words{"elect=bare-own"}));
  const Replica a(site, "a",
                  {.flags = {"--before-start", "rm '" + half_done + "'"},
                   .orders = reconciler(site, own_api_url, "starts-early")});

  EVENTUALLY(count(site, "a", "handled:chart") > 0);
  CHECK_FALSE(exists(half_done));
  EVENTUALLY(count(site, "bare", "leading") == 1);
  create_config_map(site, "later-chart");
  EVENTUALLY(count(site, "bare", "handled:later-chart") == 1);
  CHECK(count(site, "bare", "dropped:chart") == 1);
  CHECK(count(site, "bare", "handled:chart") == 0);
}

// A CPU limit, as the process feels it: a short slice, and then a long wait for the next.
void starve_once(pid_t pid) {
  ::kill(pid, SIGSTOP);
  sleep_for(3s);
  ::kill(pid, SIGCONT);
  sleep_for(50ms);
}

TEST_CASE("incident: kubernetes-power-manager #39 - a starved controller loses its Lease" *
          doctest::timeout(300)) {
  constexpr Duration latency = 100ms;
  Site without(shared_api());
  Bare bare(without);
  bare.start_controller_manager("serviceaccount-controller");
  bare.proxy.delay_replies(latency);
  int rounds = 0;
  for (; rounds < 20 && bare.process->running(); ++rounds) starve_once(bare.process->pid());
  CHECK(bare.process->logged("failed to renew lease"));
  CHECK(bare.process->wait() != 0);

  Site site(shared_api());
  Replica a(site, "a", wrapped_controller_manager("serviceaccount-controller"));
  const pid_t pid = start_controller_manager(site, a);
  a.proxy().delay_replies(latency);
  while (rounds-- > 0) starve_once(pid);
  const Site fresh(shared_api());
  EVENTUALLY(fresh.api().get(fresh.path("serviceaccounts") + "/default"));
  CHECK(a.controller_pid() == pid);
  CHECK(a.decisions("Elected") == 1);
  CHECK(a.decisions("Paused") == 0);
}

}  // namespace
}  // namespace leasekeeper::support
