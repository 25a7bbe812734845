// Leases that others wrote.
#include <fmt/core.h>

#include "e2e/commands.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("foreign Lease: an empty spec is free and no metadata is lost") {
  ExclusiveSite site;
  const Json before = site.api().create(site.leases_path(), R"({"metadata":{"name":"controller",
      "labels":{"team":"blue"},"annotations":{"note":"\"quoted\" é \n 010"},"finalizers":["example.com/keep"],
      "ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"owner","uid":"1234"}]},"spec":{}})")
                          ["metadata"];
  Replica a(site, "a");
  a.await_run(1);
  site.await_renewals(2);
  a.keeper().signal(SIGTERM);
  a.keeper().wait();
  const Json after = site.lease()["metadata"];
  for (const auto* field : {"uid", "labels", "finalizers", "ownerReferences"}) {
    CHECK(after[field].dump() == before[field].dump());
  }
  CHECK(after["annotations"]["note"].text() == before["annotations"]["note"].text());
}

TEST_CASE("foreign Lease: the duration in the record is the one waited for") {
  ExclusiveSite site;
  const Time created = now();
  create_lease(site, site.lease_name(), "somebody", 9, "1999-01-01T00:00:00.000000Z");
  const Replica a(site, "a");
  const Run first = a.await_run(1);
  CHECK(first.start.time >= created + 9s);
  CHECK(first.start.term == "8");
  CHECK(site.lease()["spec"]["leaseDurationSeconds"].integer() == 4);
}

TEST_CASE("foreign Lease: a holder's clock is never compared with ours") {
  ExclusiveSite site;
  create_lease(site, site.lease_name(), "somebody", 4);
  const Replica a(site, "a");
  renew_lease_for(past_expiry, site, site.lease_name(), -24h);
  renew_lease_for(1s, site, site.lease_name(), 24h);
  CHECK(a.runs().empty());
  a.await_run(1);
}

TEST_CASE("foreign Lease: our own name written by somebody else is no grant") {
  ExclusiveSite site;
  create_lease(site, site.lease_name(), "twin", 4);
  const Replica a(site, "a", {.flags = {"--identity", "twin"}});
  renew_lease_for(past_expiry, site, site.lease_name());
  CHECK(a.runs().empty());
  a.await_run(1);
}

TEST_CASE("foreign Lease: a label added by hand is kept and costs the holder nothing") {
  Pair pair;
  pair.site.api().patch(pair.site.lease_path(), R"({"metadata":{"labels":{"edited":"yes"}}})");
  pair.check_same_controller_carries_on();
  CHECK(pair.site.lease()["metadata"]["labels"]["edited"].text() == "yes");
}

TEST_CASE("foreign Lease: a duration cut by hand to less than the margin costs only a pause") {
  ExclusiveSite site({.timings = default_timings});
  const Replica a(site, "a");
  a.await_run(1);
  site.api().patch(site.lease_path(), R"({"spec":{"leaseDurationSeconds":1}})");
  site.await_renewals(2);
  a.await_work();
  CHECK(a.runs().size() == 1);
}

TEST_CASE("promise 3: a running controller is killed at once when the holder is changed by hand") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = {"--stop-timeout", "10m"}, .orders = {"stop-delay=1h"}});
  const Run first = a.await_run(1);
  site.api().patch(site.lease_path(), R"({"spec":{"holderIdentity":"somebody","leaseDurationSeconds":600}})");
  EVENTUALLY(!alive(first.pid()));
  CHECK(a.runs().at(0).count("SIGTERM") == 0);
  CHECK(a.status()["holder"].text() == "somebody");
  CHECK(site.holder() == "somebody");
}

TEST_CASE("foreign Lease: deleting it under a live holder never runs two") {
  Pair pair({.flags = {"--max-lease-duration", "6s"}});
  pair.site.api().remove(pair.site.lease_path());
  EVENTUALLY(!pair.site.holder().empty());
  (pair.site.holder() == pair.a.identity() ? pair.a : pair.b).await_work();
}

TEST_CASE("foreign Lease: a standby that finds it gone waits for --max-lease-duration") {
  Pair pair({.flags = {"--max-lease-duration", "8s"}});
  pair.a.proxy().refuse();
  const Time deleted = now();
  pair.site.api().remove(pair.site.lease_path());
  CHECK(pair.b.await_run(1).start.time >= deleted + 8s);
  pair.a.proxy().heal();
  EVENTUALLY(!alive(pair.first.pid()));
}

// Replica a stretches its Lease and is cut off. `change` then gets a copy from before the stretch.
void check_stretch_is_waited_out(const std::function<void(Pair&, const Json& copy)>& change) {
  Pair pair({.flags = {"--slow-latency", "250ms"}});
  pair.site.await_renewals(1);
  const Json copy = pair.site.lease();
  pair.a.proxy().delay_replies(900ms);
  EVENTUALLY(pair.a.decisions("Stretched") > 0);
  pair.a.await_work();
  pair.a.proxy().refuse();
  change(pair, copy);
  pair.b.await_run(1);
  CHECK(stopped(pair.first.pid()));
}

TEST_CASE("promise 1: a stretched Lease is re-created from an old copy") {
  check_stretch_is_waited_out([](Pair& pair, const Json& copy) { pair.site.re_create_lease(copy); });
}

TEST_CASE("promise 1: a stretched Lease is re-created from an old copy before the standby has ever seen it") {
  check_stretch_is_waited_out([](Pair& pair, const Json& copy) {
    pair.b.keeper().signal(SIGKILL);
    pair.site.re_create_lease(copy);
    pair.b.start_keeper();
  });
}

TEST_CASE("promise 1: a stretched Lease is overwritten with an old copy") {
  check_stretch_is_waited_out([](Pair& pair, const Json& copy) {
    pair.site.api().patch(pair.site.lease_path(),
                          fmt::format(R"({{"metadata":{{"annotations":{}}},"spec":{}}})",
                                      copy["metadata"]["annotations"].dump(), copy["spec"].dump()));
  });
}

TEST_CASE("promise 1: a stretched Lease is shortened by hand") {
  check_stretch_is_waited_out([](Pair& pair, const Json&) {
    pair.site.api().patch(pair.site.lease_path(), R"({"spec":{"leaseDurationSeconds":4}})");
  });
}

TEST_CASE(
    "foreign Lease: an absurd duration is waited for and reported everywhere with a remedy that works") {
  ExclusiveSite site;
  create_lease(site, site.lease_name(), "gone", 2147483647, "2020-01-01T00:00:00.000000Z");
  const Replica a(site, "a", {.flags = {"--max-lease-duration", "5s"}});
  EVENTUALLY(contains(problem(a, "long-wait"), "leaseDurationSeconds"));
  CHECK(a.metric("leasekeeper_problem", "long-wait") == 1);
  EVENTUALLY(lines_logged(a, "Blocked: gone") == 1);
  EVENTUALLY(events(site, "Blocked").size() == 1);
  check_says(on_lease(site, {"status"}), 0, "leaseDurationSeconds");
  check_says(on_lease(site, {"doctor"}), 1, "leaseDurationSeconds");
  CHECK(a.runs().empty());

  site.api().patch(site.lease_path(), R"({"spec":{"leaseDurationSeconds":4}})");
  a.await_run(1);
  CHECK(problem(a, "long-wait") == "");
}

}  // namespace
}  // namespace leasekeeper::support
