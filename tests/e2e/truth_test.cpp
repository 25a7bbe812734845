// What the commands and Events say is what happened.
#include <future>

#include "base/text.h"
#include "e2e/proxied.h"
#include "support/client_go.h"
#include "support/throttle.h"

namespace leasekeeper::support {
namespace {

Json status_of(const Site& site) { return Json::parse(on_lease(site, {"status", "-o", "json"}).output); }

TEST_CASE("truth: Events of an outage carry their own times, and a silent holder's state is not known") {
  Pair pair;
  pair.site.await_renewals(1);
  pair.cut_off_both();
  EVENTUALLY(stopped(pair.first.pid()));
  CHECK(status_of(pair.site)["controller"].text() == "unknown");
  CHECK_FALSE(contains(on_lease(pair.site, {"status"}).output, "healthy"));
  sleep_for(past_expiry);
  pair.heal_both();

  EVENTUALLY(events(pair.site, "Resumed").size() == 1);
  const auto time_of = [&](const char* reason) {
    return *parse_time(events(pair.site, reason).at(0)["lastTimestamp"].text());
  };
  CHECK(time_of("Resumed") - time_of("Paused") >= past_expiry - 1s);
  CHECK(contains(events(pair.site, "Resumed").at(0)["message"].text(), "carries on after "));
}

TEST_CASE(
    "truth: a leader that is paused in an outage says so, and doctor does not send anybody to start "
    "another") {
  ProxiedPair pair;
  for (Replica* replica : {&pair.b, &pair.a}) replica->proxy().refuse();
  EVENTUALLY(pair.a.state() == "paused");
  CHECK(pair.a.status()["role"].text() == "paused");
  CHECK(pair.a.status()["holder"].text() == pair.site.holder());
  CHECK(contains(problem(pair.a, "paused"), "until its Lease is renewed"));
  EVENTUALLY(contains(on_lease(pair.site, {"doctor"}).output, "it carries on by itself"));
  CHECK_FALSE(contains(on_lease(pair.site, {"doctor"}).output, "start a replica"));
}

TEST_CASE("truth: a controller with no election has no role, and its outage is seen") {
  Site site(shared_api());
  Replica a(site, "a", proxied({"sleep", "300"}, Form::wrapper, quick_probes));
  EVENTUALLY(a.state() == "running");
  CHECK(a.status()["role"].text() == "none");
  CHECK(a.metric("leasekeeper_build_info", R"(lease="none")") == 1);
  a.proxy().refuse();
  EVENTUALLY(a.pressure() == "unreachable");
  EVENTUALLY(contains(a.log(), "the API server is unreachable"));
  a.proxy().heal();
  EVENTUALLY(a.pressure() == "healthy");
}

TEST_CASE("truth: an observed replica is known to status, with what would have been kept") {
  WidgetSite site;
  const Replica a(site, "a", proxied(widget_operator(site), Form::wrapper, {"--observe-only"}));
  const auto says = [&](const char* command) {
    return on_lease(site, {command}, site.api().admin_token()).output;
  };
  EVENTUALLY(
      contains(says("status"), "only observes (--observe-only); it would be kept, because its elector"));
  CHECK_FALSE(contains(says("status"), "not a leasekeeper"));
  CHECK(contains(says("doctor"), "take --observe-only off"));
  CHECK(contains(lines(a.log()).at(0), "it pauses and restarts nothing"));
  CHECK(a.leads());
}

TEST_CASE("truth: a step-down tells two replicas on one host apart") {
  WidgetSite site({.timings = {15s, 10s, 500ms}});  // The standby asks often while the leader hangs back.
  auto options = proxied(widget_operator(site));
  options.environment["POD_NAME"] = "host";
  const Replica a(site, "a", options);
  EVENTUALLY(a.leads());
  const Replica b(site, "b", options);
  EVENTUALLY(b.status()["holder"].text() == site.holder());
  check_says(on_lease(site, {"step-down"}), 0, "stepped down\n");
  EVENTUALLY(b.leads());
}

TEST_CASE("truth: a pause ends when another elector leads, and does not hold the next keeper back") {
  Site site(shared_api());
  // Three of its retry periods cover any poll of the candidate's.
  const Replica a(site, "a", {.flags = {"--retry-period=1500ms"}});
  a.await_run(1);
  ClientGoCandidate candidate(site, "stock");
  check_says(on_lease(site, {"pause", "--for", "30m"}), 0, "paused until");
  check_says(on_lease(site, {"step-down"}), 0, "the pause has ended");
  EVENTUALLY(candidate.has_led());
  CHECK_FALSE(status_of(site)["pausedUntil"]);

  candidate.process().signal(SIGTERM);
  a.await_run(2);
  CHECK_FALSE(site.lease()["metadata"]["annotations"]["leasekeeper.io/pause"]);
}

TEST_CASE("truth: a step-down with no successor takes the Lease back and says so") {
  Site site(shared_api(),
            {.timings = {120s, 10s, 500ms}});  // Hanging back for durations would outlast the test.
  const Replica a(site, "a");
  a.await_run(1);
  check_says(on_lease(site, {"step-down"}), 0, "has taken the Lease back");
  a.await_run(2);
  CHECK(contains(a.log(), "this one takes it back"));
}

TEST_CASE("truth: two step-downs with two replicas hand over and back") {
  const Pair pair({}, {.timings = {120s, 10s, 500ms}});
  for (const Replica* next : {&pair.b, &pair.a}) {
    check_says(on_lease(pair.site, {"step-down"}), 0, "stepped down\n");
    next->await_work();
  }
}

TEST_CASE("truth: two requests at once both succeed") {
  const Pair pair;
  for (const auto* request : {"restart", "restart", "restart", "pause"}) {
    const auto line = command(pair.site, {request, "--lease", pair.site.lease_name()});
    auto other = std::async(std::launch::async, [&] { return run(line); });
    check_says(run(line), 0, "");
    check_says(other.get(), 0, "");
  }
}

TEST_CASE("truth: doctor says that a controller which exits at once crashes") {
  Site site(shared_api());
  const Replica a(site, "a", {.orders = {"exit=2"}});
  const Replica b(site, "b", {.orders = {"exit=2"}});
  EVENTUALLY(a.decisions("Yielded") > 0 && b.decisions("Yielded") > 0);
  const auto said = on_lease(site, {"doctor"}).output;
  CHECK(contains(said, "the controller has failed"));
  CHECK_FALSE(contains(said, "start a replica"));
}

TEST_CASE("truth: /status and /readyz say why a replica is not ready") {
  Site site(shared_api());
  const Replica a(site, "a", {.flags = ready_check, .orders = {"ready=fail"}});
  EVENTUALLY(a.status()["whyNotReady"].text() == "the controller does not pass its probe");
  CHECK(contains(a.get("/readyz").body, "does not pass its probe"));
}

TEST_CASE("truth: an always-on keeper leaves the controller's own Lease to it") {
  Site site(shared_api());
  auto options = ReplicaOptions{.form = Form::sidecar,
                                .flags = always_on,
                                .command = kube_scheduler(own_kubeconfig) + election_flags(site),
                                .start = false};
  Replica a(site, "a", options);
  a.use_admin_token();
  a.start_keeper();
  EVENTUALLY(a.leads());
  a.start_container();
  EVENTUALLY(contains(a.controller_log(), "successfully acquired lease"));
  CHECK(contains(problem(a, "lease-shared"), "--watch-lease"));
}

TEST_CASE("truth: nor does it take one that only another elector has held") {
  Site site(shared_api());
  create_lease(site, site.lease_name(), "the last pod", 1);
  const Replica a(site, "a", {.flags = always_on});
  EVENTUALLY(!problem(a, "lease-shared").empty());
  THROUGHOUT(past_expiry, site.holder() == "the last pod");
  a.await_work();
}

TEST_CASE("truth: a pause names its cause, its length and its outcome, wherever one looks") {
  ProxiedPair pair;
  pair.site.grant({"", "events", {"list"}});
  const auto paused_by = [&](const char* cause) {
    EVENTUALLY(pair.a.metric("leasekeeper_interruptions_total", cause) == 1);
    pair.site.await_renewals(2);
    return status_of(pair.site)["interruptions"].items().back();
  };
  pair.b.keeper().signal(SIGTERM);
  pair.a.proxy().refuse();
  EVENTUALLY(pair.a.state() == "paused");
  sleep_for(past_expiry);
  pair.a.proxy().heal();
  const auto outage = paused_by("away");
  CHECK(outage["cause"].text() == "away");
  CHECK(outage["outcome"].text() == "resumed");
  CHECK(outage["sparedRestart"].boolean() == true);
  CHECK(pair.a.metric("leasekeeper_interrupted_seconds_total", "away") >= to_seconds(past_expiry));
  CHECK(pair.a.metric("leasekeeper_spared_restarts_total") == 1);

  {
    const Throttle throttle(pair.site, Throttle::Scope::everything);
    EVENTUALLY(pair.a.state() == "paused");
  }
  const auto level = paused_by("throttled")["priorityLevel"].text();
  REQUIRE_FALSE(level.empty());
  check_says(on_lease(pair.site, {"status"}), 0, "throttled in " + level);
  CHECK(contains(on_lease(pair.site, {"doctor"}).output,
                 "the API server throttles it in the priority level " + level));
  EVENTUALLY(contains(status_of(pair.site)["events"].dump(), R"("cause":"throttled")"));
}

}  // namespace
}  // namespace leasekeeper::support
