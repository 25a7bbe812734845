// Leases that others wrote.
#include "e2e/e2e.h"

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

}  // namespace
}  // namespace leasekeeper::support
