// Promise 5: noticing a controller that is up but not working, and what follows.
#include <atomic>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

void check_restarted_as_stuck(const Replica& replica) {
  const Run second = replica.await_run(2);
  CHECK(second.start.reason == "stuck");
  CHECK(second.start.term == replica.runs().at(0).start.term);
  CHECK(replica.runs().at(0).count("SIGTERM") == 1);
  CHECK(replica.decisions("Stuck") == 1);
  EVENTUALLY(replica.metric("leasekeeper_restarts_total", "stuck") == 1);
}

void check_order_means_stuck(Form form, const Words& flags, const std::string& order) {
  ExclusiveSite site;
  const Replica a(site, "a", {.form = form, .flags = flags});
  a.await_run(1);
  EVENTUALLY(a.ready());
  THROUGHOUT(2s, a.runs().size() == 1);
  a.tell(order);
  check_restarted_as_stuck(a);
  THROUGHOUT(2s, a.runs().size() == 2);
  CHECK(a.decisions("Paused") == 0);
}

TEST_BOTH_FORMS("stuck: --health-url fails") { check_order_means_stuck(form, health_check, "health=fail"); }
TEST_CASE("stuck: --health-url hangs") {
  check_order_means_stuck(Form::wrapper, health_check, "health=hang");
}

TEST_CASE("stuck: a work item runs past --max-reconcile-time") {
  check_order_means_stuck(Form::wrapper, metrics_check + Words{"--max-reconcile-time", "1s"},
                          "reconcile=stuck");
}

TEST_BOTH_FORMS("stuck: a line matches one of the --restart-on-log patterns") {
  check_order_means_stuck(
      form, {"--restart-on-log", "never, ever", "--restart-on-log", "(?i)^e\\d{1,4} .*gave up$"},
      "say=E0102 the informer GAVE UP");
}

TEST_CASE("stuck: a controller is never healthy within --start-timeout") {
  ExclusiveSite site;
  const Replica a(site, "a",
                  {.flags = health_check + Words{"--start-timeout", "4s"}, .orders = {"health=fail"}});
  check_restarted_as_stuck(a);
  CHECK(a.runs().at(0).time_of("SIGTERM") - a.runs().at(0).start.time > 3s);
}

TEST_CASE("stuck: metrics are read over TLS with the pod's token") {
  ExclusiveSite site;
  const int port = reserve_port();
  std::atomic<bool> served = false;
  const auto answer = [&](const std::string& head, const HttpServer::Send& send) {
    if (!contains(head, "Bearer " + site.token())) {
      send(http_reply(401, "Unauthorized"));
    } else {
      send(http_reply(200, std::string("workqueue_longest_running_processor_seconds{name=\"w\"} ") +
                               (served.exchange(true) ? "7.2e+02\n" : "0\n")));
    }
  };
  // As with kubebuilder, nobody that the keeper trusts has signed the certificate.
  const HttpServer server(port, answer, site.api().client_ca());
  const Replica a(site, "a",
                  {.flags = quick_probes + Words{"--max-reconcile-time", "1s", "--metrics-url",
                                                 "https://" + address(port) + "/metrics"}});
  CHECK(a.await_run(2).start.reason == "stuck");
}

TEST_CASE("stuck: nobody renews the Lease named by --watch-lease") {
  Site site(shared_api());
  site.grant(lease_right({"get"}, "own"));
  create_lease(site, "own", "the-controller", 2);
  const Replica a(site, "a",
                  {.flags = always_on + quick_probes +
                            Words{"--watch-lease", site.name_space() + "/own", "--start-timeout", "1s"}});
  renew_lease_for(6s, site, "own");
  CHECK(a.runs().size() == 1);
  CHECK(a.await_run(2).start.reason == "stuck");
}

TEST_BOTH_FORMS("promise 5: when restarts do not help the Lease goes to another replica") {
  ExclusiveSite site;
  const Words flags = health_check + Words{"--start-timeout", "2s", "--max-restarts", "1"};
  const Replica a(site, "a", {.form = form, .flags = flags, .orders = {"health=fail"}});
  a.await_run(1);
  const Replica b(site, "b", {.form = form, .flags = health_check});
  b.await_run(1);
  CHECK(a.runs().size() == 2);
  CHECK(a.metric("leasekeeper_yields_total") == 1);
  site.await_renewals(2);
  CHECK(site.holder() == b.identity());
}

TEST_CASE("promise 5: --evict-when-stuck evicts the pod when restarts run out a second time") {
  ExclusiveSite site;
  site.grant({.resource = "pods/eviction", .verbs = {"create"}});
  const auto uid = site.create_pod("a")["metadata"]["uid"].text();
  const Replica a(site, "a",
                  {.flags = {"--evict-when-stuck", "--max-restarts", "1", "--restart-on-log", "wedged"},
                   .orders = {"say=wedged"},
                   .environment = {{"POD_UID", uid}}});
  a.await_run(3);
  CHECK(site.api().get(site.path("pods") + "/a"));
  EVENTUALLY(!site.api().get(site.path("pods") + "/a"));
  CHECK(a.runs().size() == 4);
}

}  // namespace
}  // namespace leasekeeper::support
