// Proxy mode, with a model of client-go's elector behind the relay.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

Machine& start_proxied(Cluster& cluster, int count) {
  cluster.settings.guard.mode = Mode::proxy;
  return cluster.start(count);
}

void check_undisturbed(Cluster& cluster) {
  EVENTUALLY(cluster, cluster.machines[0].works(), 5s);
  cluster.world.run_for(1min);
  CHECK(cluster.api.referee.terms() == 1);
  CHECK(cluster.starts() == std::ssize(cluster.machines));
  CHECK(cluster.machines[0].controller.lost_elections == 0);
}

SCENARIO("proxy: outages of every length and phase cost no process and no election") {
  auto& leader = start_proxied(cluster, 2);
  for (int count = 0; count < 12; ++count) {
    cluster.world.run_for(cluster.world.between(5s, 20s));
    cluster.endure(
        cluster.world.one_of<Weather>(
            {{.refused = true}, {.stalled = true}, {.replies_late = 3500ms}, {.replies_late = 6s}}),
        cluster.world.between(5s, 70s));
  }
  check_undisturbed(cluster);
  CHECK(leader.shim.pauses > 0);
  CHECK(cluster.machines[1].shim.pauses == 0);
}

SCENARIO("proxy: the model loses its election when the relay is silent for a round") {
  auto& leader = start_proxied(cluster, 1);
  leader.keeper.process.stop_for(30s);
  EVENTUALLY(cluster, leader.controller.lost_elections == 1, 1min);
}

SCENARIO("proxy: a requested pause falls between two rounds") {
  auto& leader = start_proxied(cluster, 2);
  cluster.annotate(annotation::pause, std::to_string((cluster.world.now() + 40s) / 1ms));
  EVENTUALLY(cluster, !leader.shim.executing(), 5s);
  cluster.world.run_for(40s);
  check_undisturbed(cluster);
}

SCENARIO("proxy: a leader that is cut off is killed unwoken, and stands by") {
  auto& old = start_proxied(cluster, 2);
  old.line.set({.stalled = true});
  EVENTUALLY(cluster, cluster.machines[1].works(), 15s + 4500ms);  // The elector may be between two reads.
  old.line.set({});
  EVENTUALLY(cluster, old.shim.starts.size() == 2, 10s);
  cluster.world.run_for(1min);
  CHECK(cluster.machines[1].works());
  CHECK(cluster.working() == 1);
}

SCENARIO("proxy: after a crash somebody leads within a retry period or so, with no wait for the expiry") {
  auto& old = start_proxied(cluster, 2);
  old.shim.crash_controller();
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2 && cluster.working() == 1, 4500ms);
}

SCENARIO("proxy: the release waits for a write that is on its way") {
  auto& old = start_proxied(cluster, 2);
  old.line.set({.jitter = 2s});
  cluster.world.run_for(cluster.world.between(2s, 10s));
  old.shim.crash_controller();
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2, 1min);
  cluster.world.run_for(10s);
}

SCENARIO("proxy: a keeper that restarts within the permit costs nothing") {
  auto& leader = start_proxied(cluster, 2);
  leader.restart_delay = cluster.world.between(10ms, 5s);
  leader.keeper.kill();
  cluster.world.run_for(20s);
  check_undisturbed(cluster);
}

SCENARIO("proxy: a stock replica leads after a rollback, and a proxied one after the next rollout") {
  auto& proxied = start_proxied(cluster, 1);
  auto& stock = cluster.add_client_go();
  cluster.world.run_for(1min);
  CHECK_FALSE(stock.leads());
  proxied.restart_delay = 20s;
  proxied.terminate();
  EVENTUALLY(cluster, stock.leads(), 6s);
  cluster.world.run_for(1min);
  stock.quit();
  EVENTUALLY(cluster, proxied.works(), 5s);
}

SCENARIO("proxy: so does the release of a controller that resigns") {
  auto& old = start_proxied(cluster, 2);
  old.controller.releases_on_stop = true;
  old.shim.habits.takes_to_stop = 5s;
  old.line.set({.jitter = 2s});
  cluster.world.run_for(cluster.world.between(2s, 10s));
  old.terminate();
  EVENTUALLY(cluster, cluster.machines[1].works(), 1min);
  cluster.world.run_for(10s);
}

SCENARIO("proxy: a standby that hears late that it has won keeps its process") {
  auto& old = start_proxied(cluster, 2);
  auto& next = cluster.machines[1];
  old.restart_delay = 10min;
  old.terminate();
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2, 10s);
  next.line.set({.stalled = true});
  cluster.world.run_for(20s);
  next.line.set({});
  EVENTUALLY(cluster, next.works(), 10s);
  CHECK(next.shim.starts.size() == 1);
}

SCENARIO("proxy: a standby's edit of the Lease takes nothing from its holder") {
  start_proxied(cluster, 2);
  const auto lease = *cluster.api.lease.lease();
  cluster.machines[1].relay.call_lease(LeaseWrite{lease, lease.holder, lease.duration, lease.term,
                                                  lease.renew_time, lease.acquire_time, lease.annotations},
                                       5s, [](const LeaseReply&, bool) {});
  cluster.world.run_for(5s);
  check_undisturbed(cluster);
}

SCENARIO("proxy: a leader that holds a second Lease is not woken from a pause that may have cost it that") {
  auto& leader = start_proxied(cluster, 1);
  leader.keeper.handle(LeaseRequest{.lease = {"namespace", "second"}, .write = {{"me", 15s}}});
  cluster.endure({.refused = true}, 30s);
  CHECK(leader.shim.starts.size() == 2);
  EVENTUALLY(cluster, leader.works(), 30s);
}

SCENARIO("proxy: a second Lease does not displace the first while the keeper restarts") {
  auto& leader = start_proxied(cluster, 1);
  leader.keeper.kill();
  EVENTUALLY(cluster, leader.keeper.alive(), 2s);
  leader.keeper.handle(LeaseRequest{.lease = {"namespace", "second"}, .write = {{"me", 15s}}});
  CHECK(leader.relay.remembered->lease.name == "lease");
}

}  // namespace
}  // namespace leasekeeper::simulation
