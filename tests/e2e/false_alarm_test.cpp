// What must never count as stuck.
#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

const Words every_check = health_check + Words{"--ready-url",      controller_url + "/readyz",
                                               "--metrics-url",    controller_url + "/metrics",
                                               "--restart-on-log", "gave up"};

void check_left_alone(const Replica& replica) {
  replica.await_work();
  THROUGHOUT(4s, replica.runs().size() == 1);
  CHECK(replica.decisions("Stuck") == 0);
}

TEST_CASE("no false alarm: an idle controller") {
  ExclusiveSite site;
  const Replica a(site, "a",
                  {.flags = every_check + Words{"--max-reconcile-time", "1s", "--start-timeout", "2s"},
                   .orders = {"say=gave", "say=up"}});
  check_left_alone(a);
  CHECK(a.ready());
}

TEST_CASE("no false alarm: a slow start") {
  ExclusiveSite site;
  const Replica a(site, "a",
                  {.flags = every_check, .orders = {"health=fail", "metrics=fail", "after=4s:health=ok"}});
  check_left_alone(a);
  check_left_alone(a);
}

TEST_CASE("no false alarm: a pause that outlasts every limit") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = every_check + Words{"--start-timeout", "3s"}});
  const Run first = a.await_run(1);
  EVENTUALLY(a.ready());
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  sleep_for(past_expiry);
  a.proxy().heal();
  check_left_alone(a);
}

TEST_CASE("no false alarm: a work item that was only paused") {
  ExclusiveSite site;
  Replica a(site, "a",
            {.flags = metrics_check + Words{"--max-reconcile-time", "10s"}, .orders = {"reconcile=stuck"}});
  const Run first = a.await_run(1);
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  sleep_for(10s);
  a.proxy().heal();
  check_left_alone(a);
  CHECK(a.await_run(2).start.reason == "stuck");
}

TEST_CASE("promise 6: a controller that is unhealthy only during an outage is not restarted") {
  Site site(shared_api());
  site.grant(lease_right({"get"}, "own"));
  create_lease(site, "own", "the-controller", 2);
  Replica a(site, "a",
            {.flags = always_on + health_check + Words{"--watch-lease", "own", "--start-timeout", "2s"}});
  renew_lease_for(2s, site, "own");
  a.proxy().refuse();
  a.tell("health=fail");
  THROUGHOUT(past_expiry, a.runs().at(0).count("SIGTERM") == 0);
  a.tell("health=ok");
  a.proxy().heal();
  renew_lease_for(5s, site, "own");
  CHECK(a.runs().size() == 1);
}

TEST_CASE("no false alarm: a matching line written while the controller stops") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = {"--restart-on-log", "gave up"}, .orders = {"last-words=gave up"}});
  a.await_run(1);
  a.tell("say=gave up");
  a.await_run(2);
  THROUGHOUT(4s, a.runs().size() == 2);
  CHECK(a.decisions("Stuck") == 1);
}

void check_metrics_page_is_harmless(const std::string& state) {
  ExclusiveSite site;
  Replica a(site, "a",
            {.flags = {"--probe-interval", "1s", "--metrics-url", controller_url + "/metrics"},
             .orders = {"metrics=" + state}});
  check_left_alone(a);
  CHECK(a.decisions("Paused") == 0);
  CHECK(peak_memory_kib(a.keeper().pid()) < 80'000);
}

TEST_CASE("no false alarm: a metrics page that hangs") { check_metrics_page_is_harmless("hang"); }
TEST_CASE("no false alarm: a metrics page of 100 MB") { check_metrics_page_is_harmless("huge"); }

}  // namespace
}  // namespace leasekeeper::support
