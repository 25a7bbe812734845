#include "e2e/e2e.h"
#include "support/throttle.h"

namespace leasekeeper::support {
namespace {

std::int64_t duration_written(const Site& site) {
  return site.lease()["spec"]["leaseDurationSeconds"].integer().value_or(0);
}

TEST_CASE("pressure: a slow server stretches the Lease up to its limit and a calm one shrinks it") {
  Pair pair({.flags = quick_probes + Words{"--slow-latency", "400ms", "--max-lease-duration", "6s"}});
  pair.a.proxy().delay_replies(1s);
  EVENTUALLY(pair.a.pressure() == "slow");
  EVENTUALLY(duration_written(pair.site) > 4);
  THROUGHOUT(4s, duration_written(pair.site) <= 6);
  CHECK(pair.b.pressure() == "healthy");
  pair.a.proxy().heal();
  EVENTUALLY(pair.a.pressure() == "healthy");
  EVENTUALLY(duration_written(pair.site) == 4);
  CHECK(pair.a.decisions("Stretched") >= 1);
  EVENTUALLY(pair.a.decisions("Shrunk") >= 1);
  pair.check_same_controller_carries_on();
}

TEST_CASE("pressure: a holder cut off under a stretched Lease is paused before the takeover") {
  Pair pair({.flags = {"--slow-latency", "400ms", "--max-lease-duration", "8s"}});
  pair.a.proxy().delay_replies(1s);
  EVENTUALLY(pair.a.metric("leasekeeper_lease_duration_seconds") > 4);
  pair.a.proxy().stall();
  pair.b.await_run(1);
  CHECK(stopped(pair.first.pid()));
}

TEST_CASE("pressure: real 429s on every call pause the controller and do not restart it") {
  Pair pair({.flags = health_check});
  {
    const Throttle throttle(pair.site, Throttle::Scope::everything);
    EVENTUALLY(pair.a.pressure() == "throttled");
    EVENTUALLY(stopped(pair.first.pid()));
    sleep_for(past_expiry);
    CHECK(pair.a.metric("leasekeeper_api_throttled_total", "keeper") > 0);
  }
  pair.check_same_controller_carries_on();
}

TEST_CASE("pressure: the probe sees real 429s that spare the Lease") {
  Pair pair({.flags = quick_probes});
  {
    const Throttle throttle(pair.site, Throttle::Scope::all_but_leases);
    EVENTUALLY(pair.a.pressure() == "throttled");
    pair.check_same_controller_carries_on();
  }
  EVENTUALLY(pair.a.pressure() == "healthy");
  CHECK(pair.a.decisions("Paused") == 0);
}

TEST_CASE("pressure: the controller's own 429s count") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = metrics_check});
  a.await_run(1);
  THROUGHOUT(2s, a.pressure() != "throttled");
  a.tell("throttled=yes");
  EVENTUALLY(a.pressure() == "throttled");
  CHECK(a.metric("leasekeeper_api_throttled_total", "controller") >= 25);
  a.tell("throttled=no");
  EVENTUALLY(a.pressure() == "healthy");
}

TEST_CASE("pressure: a start waits for a calm server") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = quick_probes});
  a.await_run(1);
  {
    const Throttle throttle(site, Throttle::Scope::all_but_leases);
    EVENTUALLY(a.pressure() == "throttled");
    a.tell("exit=1");
    THROUGHOUT(5s, a.runs().size() == 1);
    CHECK(a.decisions("Waiting") >= 1);
  }
  a.await_run(2);
}

TEST_CASE("pressure: a start waits for --max-outage at most") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = quick_probes + Words{"--max-outage", "4s"}});
  a.await_run(1);
  const Throttle throttle(site, Throttle::Scope::all_but_leases);
  EVENTUALLY(a.pressure() == "throttled");
  a.tell("exit=1");
  a.await_run(2);
  CHECK(a.pressure() == "throttled");
}

TEST_CASE("pressure: --pause-on-pressure sheds load for a bounded time and keeps the Lease") {
  Pair pair({.flags = quick_probes + Words{"--pause-on-pressure"}});
  {
    const Throttle throttle(pair.site, Throttle::Scope::all_but_leases);
    EVENTUALLY(stopped(pair.first.pid()));
    CHECK(pair.a.leads());
    pair.a.await_work();
    CHECK(pair.a.pressure() == "throttled");
  }
  EVENTUALLY(pair.a.pressure() == "healthy");
  pair.check_same_controller_carries_on();
  CHECK(pair.a.metric("leasekeeper_pauses_total", "pressure") >= 1);
  CHECK(pair.a.metric("leasekeeper_pauses_total", "deadline") == 0);
}

}  // namespace
}  // namespace leasekeeper::support
