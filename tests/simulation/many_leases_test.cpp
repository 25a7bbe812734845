// What the keeper costs the API server does not grow with the number of Leases, nor in an outage.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

constexpr int shards = 48;

Machine& start_sharded(Cluster& cluster, int replicas) {
  cluster.settings.guard.mode = Mode::proxy;
  for (int count = 1; count < shards; ++count)
    cluster.program.push_back({.lease = "shard" + std::to_string(count)});
  return cluster.start(replicas);
}

std::size_t most_connections(Cluster& cluster, const Machine& machine, Duration time) {
  std::size_t most = 0;
  cluster.world.run_until(
      [&] {
        most = std::max(most, machine.keeper.connections());
        return false;
      },
      time);
  return most;
}

bool leads_all(const Machine& machine) {
  return machine.shim.executing() &&
         std::ranges::all_of(machine.electors, [](const auto& elector) { return elector.leads(); });
}

void for_a_few_seeds(const std::function<void(Cluster&)>& scenario) {
  for (const auto seed : seeds(4)) {
    INFO("seed ", seed);
    Cluster cluster(seed);
    scenario(cluster);
  }
}

TEST_CASE("many: a leader and a standby use a few connections, and the standby takes all over") {
  for_a_few_seeds([](Cluster& cluster) {
    auto& leader = start_sharded(cluster, 2);
    for (const auto& machine : cluster.machines) CHECK(most_connections(cluster, machine, 10s) <= 5);
    leader.restart_delay = 1h;
    leader.terminate();
    EVENTUALLY(cluster, leads_all(cluster.machines[1]), 10s);  // which is before any expiry
  });
}

TEST_CASE("many: an outage costs no more attempts than with one Lease, and no election") {
  for (const Weather& fault : {Weather{.refused = true}, Weather{.stalled = true}}) {
    for_a_few_seeds([&](Cluster& cluster) {
      Cluster single(1);
      single.settings.guard.mode = Mode::proxy;
      const auto attempts = [&](Cluster& twin, const Machine& machine) {
        const int before = machine.keeper.calls;
        twin.endure(fault, 25s);
        return machine.keeper.calls - before;
      };
      auto& leader = start_sharded(cluster, 1);
      CHECK(attempts(cluster, leader) <= attempts(single, single.start(1)) + 6);
      // The main Lease's hedged requests are still open as the others start again.
      CHECK(most_connections(cluster, leader, 3500ms) <= 8 + 8);
      CHECK(leads_all(leader));
      CHECK(cluster.starts() == 1);
    });
  }
}

TEST_CASE("many: replies that a stock elector would wait for bring no pause, nor do dead connections") {
  for_a_few_seeds([](Cluster& cluster) {
    auto& leader = start_sharded(cluster, 1);
    for (const Duration late : {200ms, 1000ms, 3000ms}) {
      INFO("late by ", late / 1ms);
      cluster.endure({.replies_late = late}, 20s);
      cluster.world.run_for(10s);
      CHECK(cluster.pauses() == 0);
    }
    leader.line.silence_connections();
    cluster.world.run_for(20s);
    CHECK(cluster.pauses() == 0);
    CHECK(leads_all(leader));
  });
}

TEST_CASE("many: the pause in a stall keeps well away from every elector's rounds") {
  for_a_few_seeds([](Cluster& cluster) {
    auto& leader = start_sharded(cluster, 1);
    cluster.world.run_for(cluster.world.between(10s, 12s));
    cluster.set_weather({.stalled = true});
    EVENTUALLY(cluster, !leader.shim.executing(), 11s);
    Duration nearest = 1h;
    for (const auto& elector : leader.electors) {
      const Duration since = cluster.world.now() - elector.round_began_at;
      nearest = std::min({nearest, since, cluster.settings.timings.retry_period - since});
    }
    CHECK(nearest / 1ms >= 250);  // The gap that is sure to exist gives 10.
  });
}

SCENARIO("many: in an outage the keeper of a standby, or of a watched controller, adds a call a minute") {
  cluster.settings.guard.mode = Mode::proxy;
  if (cluster.world.percent(50)) cluster.program = {{.names_itself = false, .exits_on_loss = false}};
  cluster.start(2);
  const auto& standby = cluster.machines[1];
  cluster.set_weather({.refused = true});
  EVENTUALLY(cluster, standby.keeper.status().pressure == PressureLevel::unreachable, 15s);
  cluster.world.run_for(10s);
  const int before = standby.keeper.calls;
  cluster.endure({.refused = true}, 150s);
  CHECK(standby.keeper.calls - before <= 3);
  EVENTUALLY(cluster, standby.keeper.status().pressure == PressureLevel::healthy, 4500ms);
}

SCENARIO(
    "many: a server that stalls gets a call in eight seconds from each keeper, and its return is seen at "
    "once") {
  cluster.settings.guard.mode = Mode::proxy;
  auto& leader = cluster.start(2);
  cluster.set_weather({.stalled = true});
  cluster.world.run_for(15s);
  const auto& standby = cluster.machines[1];
  const int leaders = leader.keeper.calls, standbys = standby.keeper.calls;
  cluster.endure({.stalled = true}, 120s);
  CHECK(leader.keeper.calls - leaders <= 16 + 9);  // with the reads that tell an outage from a webhook
  CHECK(standby.keeper.calls - standbys <= 16);
  EVENTUALLY(cluster, leader.shim.executing(), 500ms);
}

// As after a restore by Velero: the Lease is a copy, and its holder's keeper may have stretched the original.
SCENARIO("proxy: the wait for a copied Lease goes by its duration, whichever read comes back first") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.settings.timings = {4s, 2500ms, 500ms};
  cluster.api.lease.write({.holder = "gone",
                           .duration = 4s,
                           .renew_time = "0",
                           .annotations = {{annotation::reported_by, "gone"},
                                           {annotation::written_as, fingerprint(0, "another", 4s)}}});
  auto& machine = cluster.add_machine();
  cluster.world.run_for(16s);
  CHECK_FALSE(machine.works());
  EVENTUALLY(cluster, machine.works(), 3s);
}

}  // namespace
}  // namespace leasekeeper::simulation
