// restart, pause, resume and step-down, where the keepers and the user have only get, create and update.
#include "e2e/commands.h"

namespace leasekeeper::support {
namespace {

Json request_on(const Site& site, const std::string& name) {
  return site.lease()["metadata"]["annotations"]["leasekeeper.io/" + name];
}

// What a keeper leaves when it dies.
void create_abandoned_lease(const Site& site) {
  create_lease(site, site.lease_name(), "gone", 3600);
  site.api().patch(site.lease_path(), R"({"metadata":{"annotations":{"leasekeeper.io/reported-by":"gone",
    "leasekeeper.io/mode":"exclusive","leasekeeper.io/controller":"paused"}}})");
}

TEST_CASE("request: restart replaces the process once, in the same term") {
  const Pair pair({}, least_rights());
  const auto term = pair.site.term();
  check_says(on_lease(pair.site, {"restart"}), 0, "restarted");
  CHECK_FALSE(alive(pair.first.pid()));
  CHECK(pair.a.await_run(2).start.reason == "requested");
  pair.site.await_renewals(3);
  CHECK(pair.a.runs().size() == 2);
  CHECK(pair.site.term() == term);
  CHECK_FALSE(request_on(pair.site, "restart"));
}

TEST_CASE("request: pause stops the process, and resume wakes the same one") {
  Pair pair({}, least_rights());
  check_says(on_lease(pair.site, {"pause"}), 0, "paused until");
  CHECK(stopped(pair.first.pid()));
  check_says(on_lease(pair.site, {"status"}), 0, "paused until");
  check_says(on_lease(pair.site, {"restart"}), 1, "resume first");
  THROUGHOUT(past_expiry, stopped(pair.first.pid()));
  check_says(on_lease(pair.site, {"resume"}), 0, "resumed");
  pair.check_same_controller_carries_on();
  check_says(on_lease(pair.site, {"resume"}), 0, "no pause");
}

TEST_CASE("request: a pause ends by itself") {
  Pair pair({}, least_rights());
  check_says(on_lease(pair.site, {"pause", "--for", "8s"}), 0, "paused until");
  EVENTUALLY(!request_on(pair.site, "pause"));
  pair.check_same_controller_carries_on();
}

TEST_CASE("request: a pause stands for the next holder") {
  Pair pair({}, least_rights());
  check_says(on_lease(pair.site, {"pause"}), 0, "paused until");
  pair.a.keeper().signal(SIGTERM);
  EVENTUALLY(pair.b.leads());
  pair.site.await_renewals(3);
  CHECK(pair.b.runs().empty());
  check_says(on_lease(pair.site, {"resume"}), 0, "resumed");
  pair.b.await_work();
}

TEST_CASE("request: step-down hands over, and the successor does not obey it again") {
  const Pair pair({}, least_rights());
  check_says(on_lease(pair.site, {"step-down"}), 0, "stepped down");
  CHECK_FALSE(alive(pair.first.pid()));
  pair.b.await_work();
  pair.site.await_renewals(3);
  CHECK(pair.b.leads());
  CHECK(pair.b.runs().size() == 1);
}

TEST_CASE("request: those that a dead holder left are not obeyed by the next") {
  Pair pair({}, least_rights());
  pair.b.proxy().refuse();
  pair.a.keeper().signal(SIGKILL);
  pair.a.keeper().wait();
  const auto value = json_quote(pair.first.start.term + ":old");
  pair.site.api().patch(pair.site.lease_path(), R"({"metadata":{"annotations":{"leasekeeper.io/restart":)" +
                                                    value + R"(,"leasekeeper.io/step-down":)" + value +
                                                    "}}}");
  pair.b.proxy().heal();
  const auto successor = pair.b.await_run(1);
  pair.site.await_renewals(3);
  CHECK(pair.b.runs().size() == 1);
  CHECK(std::to_string(pair.site.term()) == successor.start.term);
  CHECK_FALSE(request_on(pair.site, "obeyed"));
  CHECK_FALSE(request_on(pair.site, "step-down"));
}

TEST_CASE("request: an always-on holder restarts, but is never paused") {
  Site site(shared_api());
  const Replica a(site, "a", {.flags = always_on});
  EVENTUALLY(request_on(site, "controller").text() == "running");
  check_says(on_lease(site, {"pause"}), 1, "always-on");
  CHECK_FALSE(request_on(site, "pause"));
  check_says(on_lease(site, {"restart"}), 0, "restarted");
  CHECK(a.await_run(2).start.reason == "requested");
}

TEST_CASE("request: without a keeper, a holder that is no leasekeeper is left alone") {
  const Site site(shared_api());
  check_says(on_lease(site, {"restart"}), 1, "there is no Lease");
  create_abandoned_lease(site);
  const auto before =
      site.api().patch(site.lease_path(), R"({"spec":{"holderIdentity":"client-go"}})").dump();
  for (const auto* name : {"restart", "pause", "step-down"})
    check_says(on_lease(site, {name}), 1, "not a leasekeeper");
  CHECK(site.lease().dump() == before);
}

TEST_CASE("request: without a keeper, it is withdrawn at the timeout or on Ctrl-C") {
  const Site site(shared_api());
  create_abandoned_lease(site);
  const auto spec = site.lease()["spec"].dump();
  for (const std::string name : {"restart", "pause", "step-down"}) {
    check_says(on_lease(site, {name, "--timeout", "1s"}), 1, "did not obey");
    CHECK_FALSE(request_on(site, name));
  }

  Process waiting({.command = command(site, {"restart", "--lease", site.lease_name()}),
                   .log = site.directory() + "/restart.log"});
  EVENTUALLY(request_on(site, "restart"));
  waiting.signal(SIGINT);
  CHECK(waiting.wait() == 1);
  CHECK_FALSE(request_on(site, "restart"));
  CHECK(site.lease()["spec"].dump() == spec);
}

TEST_CASE("request: without a keeper, a user who may not update is told so") {
  const Site site(shared_api(), {.rights = std::vector{lease_right({"get"})}});
  create_abandoned_lease(site);
  check_says(on_lease(site, {"restart"}), 1, "not allowed to update");
}

TEST_CASE("pause: past --max-outage the controller is killed and a fresh one follows the resume") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = {"--max-outage", "3s"}});
  const Run first = a.await_run(1);
  check_says(on_lease(site, {"pause"}), 0, "paused until");
  EVENTUALLY(!alive(first.pid()));
  EVENTUALLY(contains(problem(a, "long-wait"), "leasekeeper resume"));
  CHECK(a.runs().size() == 1);
  check_says(on_lease(site, {"resume"}), 0, "resumed");
  a.await_run(2);
  CHECK(a.runs().at(0).count("SIGCONT") == 0);
}

}  // namespace
}  // namespace leasekeeper::support
