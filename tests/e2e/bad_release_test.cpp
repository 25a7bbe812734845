// A controller that keeps crashing, and a new revision that has yet to show that it does not.
#include "e2e/commands.h"

namespace leasekeeper::support {
namespace {

// By variables, as the chart and inject give them.
ReplicaOptions revision(const std::string& name, const Words& orders = {}) {
  return {.form = Form::sidecar,
          .orders = orders,
          .environment = {{"LEASEKEEPER_REVISION", name}, {"LEASEKEEPER_MIN_READY_TIME", "2s"}}};
}

TEST_CASE("rollout: a good revision takes over by itself and its other replicas are ready at once") {
  Pair old(revision("one"));
  old.b.proxy().stall();  // It lets c go first for only a moment, which a busy machine can use up.
  const Replica c(old.site, "c", revision("two"));
  c.await_run(1);
  old.b.proxy().heal();
  EVENTUALLY(c.ready());
  CHECK(now() >= old.a.runs().at(0).time_of("exit") + 2s);
  const Replica d(old.site, "d", revision("two"));
  for (const Replica* replica : std::vector<const Replica*>{&d, &old.a, &old.b}) EVENTUALLY(replica->ready());
  CHECK(old.site.record().runs().size() == 2);
}

TEST_CASE("rollout: a broken revision is never ready and the old one leads on") {
  ExclusiveSite site;
  const Replica old(site, "a", revision("one"));
  EVENTUALLY(old.ready());
  const Replica broken(site, "b", revision("two", {"after=300ms:exit=2"}));
  EVENTUALLY(broken.ready() || old.runs().size() == 2);
  THROUGHOUT(3 * site.timings().lease_duration, !broken.ready());
  old.await_work();
  CHECK(old.runs().size() == 2);
  CHECK(broken.runs().size() == 3);
}

TEST_CASE("crash loop: a replica that has run out of restarts does not turn ready again as a standby") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = {"--max-restarts", "2"}, .orders = {"exit=2"}});
  a.await_run(1);
  const Replica b(site, "b");
  b.await_run(1);
  THROUGHOUT(3 * site.timings().lease_duration, !a.ready());
}

// Each run lasts long enough to reset the count of restarts in a row.
TEST_CASE("crash loop: slow crashes show in the status and a metric and Events and doctor") {
  ExclusiveSite site({.timings = {3s, 1750ms, 250ms}});
  const Replica a(site, "a", {.orders = {"after=13s:exit=2"}});
  // The commands read the count from the Lease, and a renewal that was under way has the old one.
  a.await_run(2);
  site.await_renewals(2);
  check_says(on_lease(site, {"doctor"}), 0, "the controller has failed");
  a.await_run(4);
  CHECK(a.metric("leasekeeper_restarts_in_a_row") == 1);
  CHECK(contains(problem(a, "crash-loop"), "3 times"));
  CHECK(a.metric("leasekeeper_problem", "crash-loop") == 1);
  EVENTUALLY(events(site, "CrashLoop").size() == 1);
  for (const auto& event : events(site, "Exited")) CHECK(event["type"].text() == "Warning");
  site.await_renewals(2);
  check_says(on_lease(site, {"doctor"}), 1, "the controller has failed 3 times");
  check_says(on_lease(site, {"status"}), 0, "failed 3 times");
}

TEST_CASE("crash loop: with --on-crash-loop exit the container ends and so does each one after it") {
  ExclusiveSite site;
  Replica a(
      site, "a",
      {.form = Form::sidecar, .orders = {"exit=2"}, .environment = {{"LEASEKEEPER_ON_CRASH_LOOP", "exit"}}});
  CHECK(a.container().wait() == 2);
  CHECK(a.runs().size() == 3);
  EVENTUALLY(site.holder().empty());
  check_says(on_lease(site, {"doctor"}), 1, "the controller has failed 3 times");
  a.start_container();
  CHECK(a.container().wait() == 2);
  CHECK(a.runs().size() == 4);
}

}  // namespace
}  // namespace leasekeeper::support
