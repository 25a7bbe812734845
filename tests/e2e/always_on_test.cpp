#include <algorithm>
#include <list>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

void cut_off_for(Duration span, Replica& replica) {
  replica.proxy().refuse();
  sleep_for(span);
  replica.proxy().heal();
}

TEST_BOTH_FORMS("always-on: every replica runs and one leads and none is paused") {
  Site site(shared_api());
  Replica a(site, "a", {.form = form, .flags = always_on});
  EVENTUALLY(a.leads());
  const Replica b(site, "b", {.form = form, .flags = always_on});
  b.await_work();
  CHECK_FALSE(b.leads());
  a.proxy().refuse();
  EVENTUALLY(b.leads());
  CHECK_FALSE(a.leads());
  CHECK(a.ready());
  a.proxy().heal();
  EVENTUALLY(a.status()["holder"].text() == b.identity());
  a.await_work();
  REQUIRE(site.record().runs().size() == 2);
  for (const auto& run : site.record().runs()) CHECK(run.events.size() == 1);  // its start, and no signal
}

TEST_CASE("always-on: the controller starts and restarts with no API server") {
  Site site(shared_api());
  Replica a(site, "a", {.flags = always_on, .start = false});
  a.proxy().refuse();
  a.start_keeper();
  a.await_run(1);
  EVENTUALLY(a.pressure() == "unreachable");
  a.tell("exit=1");
  CHECK(a.await_run(2).start.reason == "crashed");
}

TEST_CASE("always-on: it waits for a kubeconfig that the controller has yet to write") {
  Site site(shared_api());
  const auto later = site.directory() + "/later";
  const Replica a(site, "a", {.flags = always_on + Words{"--kubeconfig", later}});
  a.await_run(1);
  THROUGHOUT(1s, !a.leads());
  write_file(later, contents(a.kubeconfig()));
  EVENTUALLY(a.leads());
  CHECK(a.runs().size() == 1);
}

TEST_CASE("always-on: the controller does not need its keeper") {
  Site site(shared_api());
  Replica a(site, "a", {.form = Form::sidecar, .flags = always_on});
  const Run first = a.await_run(1);
  a.keeper().signal(SIGKILL);
  THROUGHOUT(past_expiry, alive(first.pid()) && !stopped(first.pid()));
  a.start_keeper();
  EVENTUALLY(a.leads());
  CHECK(a.controller_pid() == first.pid());
}

TEST_CASE("always-on: after a long outage the replicas restart one at a time") {
  Site site(shared_api());
  std::list<Replica> replicas;
  for (const auto* name : {"a", "b", "c"}) {
    replicas.emplace_back(site, name,
                          ReplicaOptions{.flags = always_on + ready_check + Words{"--max-outage", "3s"},
                                         .orders = {"ready=fail", "after=1s:ready=ok"}});
  }
  // A controller that has never had the API server has no caches to suspect.
  for (const auto& replica : replicas)
    EVENTUALLY(replica.ready() && !replica.status()["holder"].text().empty());
  for (auto& replica : replicas) replica.proxy().refuse();
  THROUGHOUT(past_expiry, site.record().runs().size() == 3);
  for (auto& replica : replicas) replica.proxy().heal();

  std::vector<std::pair<Time, Time>> down;
  for (const auto& replica : replicas) {
    const Run second = replica.await_run(2);
    CHECK(second.start.reason == "outage");
    down.emplace_back(replica.runs().at(0).time_of("SIGTERM"), second.start.time + 1s);
  }
  std::sort(down.begin(), down.end());
  CHECK(down[0].second <= down[1].first);
  CHECK(down[1].second <= down[2].first);
  THROUGHOUT(3s, site.record().runs().size() == 6);
}

TEST_CASE("always-on: --max-outage 0 turns the restart off") {
  Site site(shared_api());
  Replica a(site, "a", {.flags = always_on + quick_probes + Words{"--max-outage", "0"}});
  EVENTUALLY(a.leads());
  cut_off_for(past_expiry, a);
  EVENTUALLY(a.pressure() == "healthy");
  THROUGHOUT(3s, a.runs().size() == 1);
}

TEST_CASE("always-on: an outage that a restart caused is no reason for another") {
  Site site(shared_api());
  Replica a(site, "a",
            {.flags = always_on + quick_probes + Words{"--max-outage", "2s", "--restart-on-log", "wedged"},
             .orders = {"stop-delay=1s"}});
  EVENTUALLY(a.leads());
  a.await_run(1);
  a.tell("say=wedged");
  EVENTUALLY(a.runs().at(0).count("SIGTERM") == 1);
  cut_off_for(past_expiry, a);
  CHECK(a.runs().size() == 2);
  EVENTUALLY(a.pressure() == "healthy");
  THROUGHOUT(4s, a.runs().size() == 2);
}

TEST_CASE("always-on: a line that matches during an outage is acted on afterwards") {
  Site site(shared_api());
  Replica a(site, "a", {.flags = always_on + Words{"--restart-on-log", "wedged"}});
  EVENTUALLY(a.leads());
  a.proxy().refuse();
  EVENTUALLY(a.pressure() == "unreachable");
  a.tell("say=wedged");
  THROUGHOUT(3s, a.runs().at(0).count("SIGTERM") == 0);
  a.proxy().heal();
  CHECK(a.await_run(2).start.reason == "stuck");
}

TEST_CASE("always-on: a restart drains first and signals the main process alone") {
  Site site(shared_api());
  const Replica a(site, "a",
                  {.flags = {"--mode", "always-on", "--drain-time", "3s", "--restart-on-log", "wedged"},
                   .orders = {"fork=child"}});
  EVENTUALLY(a.ready() && a.leads());
  EVENTUALLY(a.await_run(1).pids.size() == 2);
  const Time told = now();
  a.tell("say=wedged");
  EVENTUALLY(!a.ready());
  CHECK(a.runs().at(0).count("SIGTERM") == 0);
  a.await_run(2);
  CHECK(a.runs().at(0).time_of("SIGTERM") >= told + 3s);
  CHECK(alive(a.runs().at(0).pids.back()));
  EVENTUALLY(a.ready());
}

TEST_CASE("attach: a stuck controller gets SIGTERM and its successor is found") {
  Site site(shared_api());
  Replica a(site, "a", {.form = Form::attach, .flags = health_check + Words{"--drain-time", "0s"}});
  EVENTUALLY(a.controller_pid() == a.container().pid());
  EVENTUALLY(a.ready());
  THROUGHOUT(2s, a.container().running());
  a.tell("health=fail");
  CHECK(a.container().wait() == 0);
  CHECK(a.runs().at(0).count("SIGTERM") == 1);

  a.start_container();  // as the kubelet would
  EVENTUALLY(a.controller_pid() == a.container().pid());
  THROUGHOUT(3s, a.container().running());
  CHECK(a.status()["controller"]["restarts"].integer() == 1);
}

TEST_CASE("attach: the controller is left alone when the keeper exits") {
  Site site(shared_api());
  Replica a(site, "a", {.form = Form::attach});
  EVENTUALLY(a.leads() && a.controller_pid() == a.container().pid());
  a.keeper().signal(SIGTERM);
  CHECK(a.keeper().wait() == 0);
  a.await_work();
  CHECK(a.runs().at(0).count("SIGTERM") == 0);
  CHECK(site.holder() == "");
}

TEST_CASE("attach: a controller that ignores SIGTERM is killed") {
  Site site(shared_api());
  Replica a(site, "a",
            {.form = Form::attach,
             .flags = health_check + Words{"--drain-time", "0s", "--stop-timeout", "1s"},
             .orders = {"stop-delay=1h"}});
  EVENTUALLY(a.ready());
  a.tell("health=fail");
  CHECK(a.container().wait() == 128 + SIGKILL);
}

TEST_CASE(
    "always-on: the controller's own Lease is refused, also where only the context names the namespace") {
  Site site(shared_api());
  Replica a(site, "a",
            {.flags = always_on + Words{"--watch-lease", site.name_space() + "/" + site.lease_name()}});
  CHECK(a.keeper().wait() == 1);
  CHECK(a.keeper().logged("give --lease another name"));
}

}  // namespace
}  // namespace leasekeeper::support
