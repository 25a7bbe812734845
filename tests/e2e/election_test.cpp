#include <list>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

TEST_BOTH_FORMS("election: one replica leads and works while the other stands by") {
  Pair pair({.form = form});
  CHECK(pair.first.start.holder == pair.a.identity());
  CHECK(pair.first.start.holder.starts_with("a_"));
  CHECK(pair.first.start.reason == "elected");
  CHECK(pair.site.lease()["spec"]["leaseDurationSeconds"].integer() == 4);
  CHECK(pair.site.lease()["spec"]["acquireTime"]);
  THROUGHOUT(past_expiry, pair.b.runs().empty());
  pair.check_same_controller_carries_on();
}

TEST_BOTH_FORMS(
    "promise 4: the Lease is renewed while the controller shuts down and released once it is gone") {
  Pair pair({.form = form, .orders = {"stop-delay=6s"}});
  pair.a.outermost().signal(SIGTERM);
  const Run second = pair.b.await_run(1);
  const Run first = pair.a.runs().at(0);
  CHECK(first.count("SIGTERM") == 1);
  CHECK(first.time_of("exit") < second.start.time);
  CHECK(std::stoi(second.start.term) == std::stoi(first.start.term) + 1);
  CHECK(pair.a.outermost().wait() == 0);
}

TEST_BOTH_FORMS("promise 4: a successor does not wait for a released Lease to expire") {
  Pair pair({.form = form}, {.timings = {137s, 107s, 26s}});
  pair.a.outermost().signal(SIGTERM);
  CHECK(pair.b.await_run(1).start.reason == "elected");
}

TEST_CASE("promise 4: a release is written as client-go writes it") {
  ExclusiveSite site;
  Replica a(site, "a");
  const Run first = a.await_run(1);
  a.keeper().signal(SIGTERM);
  CHECK(a.keeper().wait() == 0);
  CHECK(site.holder() == "");
  CHECK(std::to_string(site.term()) == first.start.term);
}

TEST_CASE("promise 4: SIGTERM to a sidecar keeper never releases the Lease under a running controller") {
  Pair pair({.form = Form::sidecar, .orders = {"stop-delay=1s"}});
  pair.a.keeper().signal(SIGTERM);
  CHECK(pair.a.keeper().wait() == 0);
  const Run second = pair.b.await_run(1);
  CHECK(second.start.time > pair.site.record().last_work(pair.first.pid()));
}

TEST_CASE("election: a standby exits on SIGTERM and leaves the Lease alone") {
  Pair pair;
  pair.b.keeper().signal(SIGTERM);
  CHECK(pair.b.keeper().wait() == 0);
  pair.check_same_controller_carries_on();
}

TEST_CASE("election: five replicas that start together lead one at a time") {
  ExclusiveSite site;
  std::list<Replica> replicas;
  for (const auto* name : {"a", "b", "c", "d", "e"}) {
    auto& replica = replicas.emplace_back(site, name, ReplicaOptions{.start = false});
    replica.proxy().stall();
    replica.start_keeper();
  }
  for (auto& replica : replicas) replica.proxy().heal();
  for (std::size_t term = 1; term <= replicas.size(); ++term) {
    EVENTUALLY(site.record().runs().size() >= term);
    const auto leader = site.record().runs().at(term - 1).start.replica;
    for (auto& replica : replicas) {
      if (replica.name() == leader) replica.keeper().signal(SIGTERM);
    }
  }
  for (const auto& replica : replicas) CHECK(replica.runs().size() == 1);
}

TEST_CASE("election: get and create and update are rights enough") {
  Pair pair({}, {.timings = default_timings, .rights = {{lease_right({"get", "create", "update"})}}});
  pair.a.keeper().signal(SIGTERM);
  CHECK(pair.b.await_run(1).start.holder == pair.b.identity());
}

TEST_CASE("election: flags name the Lease and its namespace and the holder") {
  Site other(shared_api(), {.lease = "chosen.example", .rights = std::vector<Right>{}});
  Site site(shared_api());
  const std::string identity = R"(a"b\c/é&d=%2F)";
  Replica a(
      site, "a",
      {.flags = {"--namespace", other.name_space(), "--lease", other.lease_name(), "--identity", identity},
       .start = false});
  a.use_admin_token();
  a.start_keeper();
  CHECK(a.await_run(1).start.holder == identity);
  CHECK(other.holder() == identity);
  CHECK_FALSE(site.lease());
}

}  // namespace
}  // namespace leasekeeper::support
