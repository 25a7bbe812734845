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

SCENARIO("proxy: a paused holder that is refused tries once in a retry period, give or take half of one") {
  auto& leader = start_proxied(cluster, 2);
  cluster.set_weather({.refused = true});
  EVENTUALLY(cluster, !leader.shim.executing(), 11s);
  const int before = leader.line.requests();
  cluster.endure({.refused = true}, cluster.world.between(138s, 140s));
  CHECK(leader.line.requests() - before <= 72);
  EVENTUALLY(cluster, leader.shim.executing(), 3s + 50ms);
  check_undisturbed(cluster);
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
  const LeaseWrite edit{lease,
                        lease.holder,
                        lease.duration,
                        lease.term,
                        lease.renew_time,
                        lease.acquire_time,
                        lease.annotations};
  cluster.machines[1].relay.call_lease({.write = edit, .from_elector = cluster.world.percent(50)},
                                       [](const LeaseReply&, bool) {});
  cluster.world.run_for(5s);
  check_undisturbed(cluster);
}

SCENARIO("proxy: a write that the relay gave up arrives, but only after longer under way than the grace") {
  auto& old = start_proxied(cluster, 2);
  old.line.set({.requests_late = 40s});
  EVENTUALLY(cluster, cluster.machines[1].works(), 20s);
  EVENTUALLY(cluster, old.relay.late_writes > 0, 1min);
}

SCENARIO("proxy: a restarted keeper's release waits for the writes that the last one sent") {
  auto& old = start_proxied(cluster, 2);
  old.restart_delay = 10ms;
  old.line.set({.requests_late = 2500ms});
  cluster.world.run_for(cluster.world.between(2s, 4s));
  old.keeper.kill();
  old.line.set({});
  cluster.world.run_for(50ms);
  old.shim.crash_controller();
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2, 10s);
  cluster.world.run_for(10s);
}

SCENARIO("proxy: no pause is cut short while the API server is away, unless --max-outage is given") {
  cluster.settings.max_outage_is_given = cluster.world.percent(30);
  auto& leader = start_proxied(cluster, 1);
  cluster.endure(cluster.world.one_of<Weather>({{.refused = true}, {.stalled = true}}), 10min);
  EVENTUALLY(cluster, leader.works(), 30s);
  CHECK(leader.shim.starts.size() == (cluster.settings.max_outage_is_given ? 2 : 1));
}

SCENARIO("proxy: a pause ends after two minutes in which the Lease can be read and not renewed") {
  auto& leader = start_proxied(cluster, 1);
  leader.line.set({.writes_fail = true});
  cluster.world.run_for(2min);
  CHECK(leader.shim.starts.size() == 1);
  EVENTUALLY(cluster, leader.shim.starts.size() == 2, 30s);
}

SCENARIO("proxy: so does one whose keeper has gone") {
  auto& leader = start_proxied(cluster, 1);
  leader.line.set({.refused = true});
  cluster.world.run_for(5min);
  leader.restart_delay = 1h;
  leader.keeper.kill();
  EVENTUALLY(cluster, !leader.shim.controller_lives(), 2min + 1s);
}

SCENARIO("proxy: a standby that waits past an expiry says why") {
  auto& leader = start_proxied(cluster, 2);
  auto& standby = cluster.machines[1];
  leader.line.set({.stalled = true});
  cluster.world.run_for(1s);
  const int said = standby.keeper.count(Decision::Kind::waiting);
  cluster.api.referee.note_tampering();
  cluster.api.lease.erase();
  cluster.world.run_for(2s);
  CHECK(standby.keeper.count(Decision::Kind::waiting) == said + 1);
  EVENTUALLY(cluster, standby.works(), 20s);
}

SCENARIO("proxy: a hand-over that fails leaves its holder under the permit") {
  auto& leader = start_proxied(cluster, 2);
  leader.line.set({.refused = true});
  cluster.world.run_for(5s);
  const auto lease = *cluster.api.lease.lease();
  leader.relay.call_lease({.write = LeaseWrite{lease, "heir", lease.duration, lease.term + 1, "1"}},
                          [](const LeaseReply&, bool) {});
  EVENTUALLY(cluster, cluster.machines[1].works(), 15s);
  CHECK_FALSE(leader.shim.executing());
}

// Several Leases

const Elector second{.lease = "second"};
const Elector heartbeat{
    .lease = "heartbeat", .names_itself = false, .exits_on_loss = false, .is_heartbeat = true};

bool leads_all(const Machine& machine) {
  return std::all_of(machine.electors.begin(), machine.electors.end(),
                     [](const auto& one) { return one.leads(); });
}

SCENARIO("proxy: several elections and a heartbeat come through outages and restarts of the keeper") {
  cluster.program = {{}, second, heartbeat};
  for (auto count = cluster.world.below(6); count > 0; --count)
    cluster.program.push_back({.lease = "shard" + std::to_string(count)});
  auto& leader = start_proxied(cluster, 1);
  cluster.add_machine();
  for (int count = 0; count < 4; ++count) {
    cluster.world.run_for(cluster.world.between(10s, 20s));
    cluster.set_weather(cluster.world.one_of<Weather>({{.refused = true}, {.stalled = true}}));
    cluster.world.run_for(cluster.world.between(12s, 30s));
    if (cluster.world.percent(50)) leader.keeper.kill();
    cluster.world.run_for(cluster.world.between(2s, 30s));
    cluster.set_weather({});
  }
  EVENTUALLY(cluster, leads_all(leader), 30s);
  CHECK(cluster.starts() == 2);
  CHECK(cluster.api.named("second").referee.terms() == 1);
  CHECK_FALSE(cluster.api.named("heartbeat-m0").lease.lease()->annotations.contains(annotation::mode));
}

SCENARIO(
    "proxy: the permit ends with the earliest deadline, and a process that loses one Lease loses them all") {
  cluster.program = {{}, second};
  auto& leader = start_proxied(cluster, 1);
  auto& contest = cluster.api.named("second");
  contest.referee.note_tampering();
  contest.lease.edit([](LeaseRecord& record) { record.holder = "somebody"; });
  EVENTUALLY(cluster, leader.shim.starts.size() == 2, 5s);
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2, 5s);
}

SCENARIO("proxy: a paused process is not resumed once a Lease that it holds by itself is somebody else's") {
  cluster.program = {{}, heartbeat};
  auto& leader = start_proxied(cluster, 1);
  leader.line.set({.refused = true});
  cluster.world.run_for(30s);
  cluster.api.named("heartbeat-m0").lease.edit([](LeaseRecord& record) { record.holder = "somebody"; });
  if (cluster.world.percent(50)) leader.keeper.kill();
  cluster.world.run_for(5s);
  leader.line.set({});
  EVENTUALLY(cluster, leader.shim.executing(), 10s);
  CHECK(leader.shim.starts.size() == 2);
}

SCENARIO("proxy: many watched Leases and slow reads delay a resume, but not for ever") {
  auto& leader = start_proxied(cluster, 1);
  for (int count = 0; count < 40; ++count)
    leader.relay.call_lease({"lock" + std::to_string(count), LeaseWrite{.holder = "me", .renew_time = "1"}},
                            [](const LeaseReply&, bool) {});
  cluster.world.run_for(1s);
  cluster.endure({.refused = true}, 20s);
  leader.line.set({.replies_late = 900ms});
  EVENTUALLY(cluster, leader.works(), 15s);

  // Long after that, a lock that changes hands is nothing to be killed for.
  cluster.world.run_for(20s);
  cluster.api.named("lock0").lease.erase();
  leader.relay.call_lease({"lock0"}, [](const LeaseReply&, bool) {});
  cluster.world.run_for(5s);
  CHECK(leader.shim.starts.size() == 1);
}

SCENARIO("proxy: a process that gives up one of its Leases keeps the other") {
  cluster.program = {{}, second};
  auto& leader = start_proxied(cluster, 1);
  auto& resigning = leader.electors[cluster.world.below(2)];
  const auto& staying = leader.electors[&resigning == &leader.controller ? 1 : 0];
  resigning.resign();
  cluster.world.run_for(1s);
  CHECK(cluster.api.named(resigning.kind.lease).lease.lease()->holder == "");
  if (cluster.world.percent(50)) leader.keeper.kill();
  cluster.world.run_for(3s);
  cluster.endure({.refused = true}, 30s);
  EVENTUALLY(cluster, leads_all(leader), 30s);
  CHECK(leader.shim.starts.size() == 1);
  CHECK(resigning.failed_resignations == 0);
  CHECK(staying.lost_elections == 0);
}

SCENARIO("proxy: a write that hangs, and that its hedge has overtaken, delays no claim") {
  auto& machine = start_proxied(cluster, 1);
  machine.line.silence_calls();
  await_write(cluster);
  await_write(cluster);
  machine.shim.crash_controller();
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2 && machine.works(), 5s);
}

}  // namespace
}  // namespace leasekeeper::simulation
