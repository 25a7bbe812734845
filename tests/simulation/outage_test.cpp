// Promises 2 and 6, and how quickly and cheaply the Lease changes hands.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

void check_undisturbed(Cluster& cluster, int most_pauses) {
  EVENTUALLY(cluster, cluster.machines[0].shim.works(), 3s);
  cluster.world.run_for(2min);
  CHECK(cluster.api.referee.terms() == 1);
  CHECK(cluster.starts() == 1);
  CHECK(cluster.pauses() <= most_pauses);
  CHECK(cluster.api.lease.lease()->duration == 15s);
  CHECK(cluster.machines[0].keeper.status().pressure == PressureLevel::healthy);
}

SCENARIO("the seven faults: all traffic stalls for 5s") {
  cluster.start(2);
  cluster.endure({.stalled = true}, 5s);
  check_undisturbed(cluster, 0);
}

SCENARIO("the seven faults: all traffic stalls for 20s") {
  cluster.start(2);
  cluster.endure({.stalled = true}, 20s);
  check_undisturbed(cluster, 1);
}

SCENARIO("the seven faults: connections are refused for 30s") {
  auto& holder = cluster.start(2);
  cluster.endure({.refused = true}, 30s);
  EVENTUALLY(cluster, holder.shim.works(), 250ms + 20ms);
  check_undisturbed(cluster, 1);
}

SCENARIO("the seven faults: replies are 3.5s late for 40s") {
  cluster.start(2);
  cluster.world.run_for(cluster.world.between(0s, 15s));
  cluster.endure({.replies_late = 3500ms, .handshake = 3500ms}, 40s);
  check_undisturbed(cluster, 0);
}

SCENARIO("replies turn 3.5s late just as somebody else writes to the Lease") {
  const Weather late{.replies_late = 3500ms, .handshake = 3500ms};
  cluster.start(2);
  await_write(cluster);
  cluster.world.run_for(20ms);
  cluster.set_weather(late);
  cluster.world.run_for(cluster.world.between(0s, 1s));
  cluster.api.lease.edit([](LeaseRecord& record) { record.annotations["note"] = "by hand"; });
  cluster.endure(late, 40s);
  check_undisturbed(cluster, 0);
}

SCENARIO("the seven faults: replies are 6s late for 40s") {
  auto& holder = cluster.start(2);
  cluster.endure({.replies_late = 6s, .handshake = 6s}, 40s);
  CHECK(holder.shim.works());
  check_undisturbed(cluster, 1);
}

SCENARIO("the seven faults: a write commits, then its connection goes silent") {
  cluster.start(2);
  await_write(cluster);
  for (auto& machine : cluster.machines) machine.line.silence_connections();
  check_undisturbed(cluster, 0);
}

SCENARIO("the seven faults: open connections die silently") {
  cluster.start(2);
  for (auto& machine : cluster.machines) machine.line.silence_connections();
  check_undisturbed(cluster, 0);
}

SCENARIO("an outage that is a little shorter than the slack never pauses the controller") {
  cluster.start(2);
  const auto weather = cluster.world.one_of<Weather>(
      {{.refused = true}, {.stalled = true}, {.lost = 100}, {.throttled = 100}, {.denied = true}});
  cluster.endure(weather, cluster.settings.timings.slack() - 300ms);
  check_undisturbed(cluster, 0);
}

SCENARIO("any run of outages shorter than --max-outage costs no restart and no change of leader") {
  cluster.start(3);
  for (int outages = 0; outages < 5; ++outages) {
    const auto weather = cluster.world.one_of<Weather>(
        {{.refused = true}, {.stalled = true}, {.lost = 100}, {.throttled = 100}, {.denied = true}});
    cluster.endure(weather, cluster.world.between(0s, 110s));
    EVENTUALLY(cluster, cluster.machines[0].shim.works(), 5s);
    cluster.world.run_for(cluster.world.between(3s, 20s));
  }
  check_undisturbed(cluster, 5);
}

SCENARIO("standbys that were cut off too leave the holder time to come back") {
  auto& holder = cluster.start(3);
  cluster.endure({.refused = true}, 1min);
  holder.line.set({.refused = true});
  cluster.world.run_for(10s);
  holder.line.set({});
  check_undisturbed(cluster, 1);
}

SCENARIO("a long Retry-After does not hold back the last attempts to renew") {
  cluster.start(2);
  cluster.endure({.throttled = 100, .retry_after = 30s}, 4s);
  check_undisturbed(cluster, 0);
}

SCENARIO("a paused holder knocks less often as refusals last") {
  auto& holder = cluster.start(1);
  cluster.set_weather({.refused = true});
  cluster.world.run_for(80s);
  const int before = holder.line.requests();
  cluster.endure({.refused = true}, 30s);
  CHECK(holder.line.requests() - before <= 30);
  EVENTUALLY(cluster, holder.shim.works(), 3s);
  check_undisturbed(cluster, 1);
}

SCENARIO("a standby obeys Retry-After") {
  cluster.start(2);
  auto& line = cluster.machines[1].line;
  line.set({.throttled = 100, .retry_after = 30s});
  line.reset_connections();
  const int before = line.requests();
  cluster.world.run_for(2min);
  CHECK(line.requests() - before <= 15);
}

SCENARIO("past --max-outage the paused controller is killed, and a fresh one follows") {
  auto& holder = cluster.start(1);
  cluster.endure({.refused = true}, 3min);
  EVENTUALLY(cluster, holder.shim.works(), 3s);
  REQUIRE(holder.shim.starts.size() == 2);
  CHECK(holder.shim.starts[1].reason == StartReason::outage);
}

SCENARIO("the pause signal comes ahead of the pause, and the resume signal after it") {
  cluster.settings.guard.pause_signal = SIGUSR1;
  cluster.settings.guard.resume_signal = SIGUSR2;
  auto& holder = cluster.start(1);
  cluster.set_weather({.refused = true});
  EVENTUALLY(cluster, !holder.shim.signals.empty(), 9s);
  CHECK(holder.shim.executing());
  cluster.endure({.refused = true}, 10s);
  check_undisturbed(cluster, 1);
  CHECK(holder.shim.signals == std::vector{SIGUSR1, SIGUSR2});
}

SCENARIO("a keeper that crashes and comes back within the permit costs the controller nothing") {
  auto& holder = cluster.start(2);
  holder.restart_delay = cluster.world.between(10ms, 7s);
  holder.keeper.kill();
  check_undisturbed(cluster, 0);
}

SCENARIO("a start is held back while the API server is slow, but for --max-outage at most") {
  auto& holder = cluster.start(1);
  cluster.set_weather({.replies_late = 1500ms});
  cluster.world.run_for(20s);
  holder.shim.crash_controller();
  cluster.world.run_for(110s);
  CHECK(cluster.starts() == 1);
  EVENTUALLY(cluster, holder.shim.works(), 15s);
}

SCENARIO("--pause-on-pressure keeps the Lease and bounds each pause") {
  cluster.settings.pause_on_pressure = true;
  auto& holder = cluster.start(2);
  cluster.set_weather({.replies_late = 1500ms});
  EVENTUALLY(cluster, holder.shim.pauses == 1, 10s);
  EVENTUALLY(cluster, holder.shim.works(), 31s);
  cluster.set_weather({});
  check_undisturbed(cluster, 1);
}

SCENARIO("a handover takes a release and one attempt from each standby, which write nothing before it") {
  auto& holder = cluster.start(20);
  cluster.world.run_for(40s);
  await_write(cluster);
  CHECK(cluster.writes() == holder.line.writes());
  holder.restart_delay = 1h;
  const int before = cluster.writes();
  holder.terminate();
  EVENTUALLY(cluster, cluster.starts() == 2, 100ms);
  cluster.world.run_for(1s);
  CHECK(cluster.writes() - before <= 20);
}

SCENARIO("the standby that the Lease names as next goes first") {
  auto& holder = cluster.start(5);
  auto& named = cluster.machines[3];
  cluster.annotate(annotation::next, named.keeper.status().identity);
  holder.restart_delay = 1h;
  holder.terminate();
  EVENTUALLY(cluster, named.shim.works(), 100ms);
  CHECK_FALSE(cluster.api.lease.lease()->annotations.contains(annotation::next));
}

SCENARIO("replies turn late for the holder alone, at any moment of a standby's life") {
  auto& holder = cluster.start(1);
  cluster.add_machine();
  cluster.world.run_for(cluster.world.between(0s, 20s));
  holder.line.set({.replies_late = 3500ms, .handshake = 3500ms});
  cluster.world.run_for(40s);
  holder.line.set({});
  check_undisturbed(cluster, 0);
}

SCENARIO("a keeper whose rights are gone leaves without waiting to release") {
  cluster.settings.form = Form::wrapper;
  auto& holder = cluster.start(1);
  cluster.set_weather({.denied = true});
  holder.terminate();
  EVENTUALLY(cluster, !holder.keeper.alive(), 200ms);
}

SCENARIO("after a crash, a standby takes over at the expiry") {
  auto& holder = cluster.start(2);
  await_write(cluster);
  holder.restart_delay = 1h;
  holder.shim.kill();
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 15s + 100ms);
}

SCENARIO("get, create and update are enough") {
  auto& holder = cluster.start(2);
  cluster.set_weather({.watch_denied = true});
  for (auto& machine : cluster.machines) machine.line.reset_connections();
  cluster.world.run_for(10s);
  holder.restart_delay = 1h;
  holder.terminate();
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 2200ms);
}

SCENARIO("a standby that was denied is ready again once the right is back") {
  cluster.start(2);
  cluster.endure({.denied = true}, 6s);
  check_undisturbed(cluster, 0);
  CHECK(cluster.machines[1].keeper.status().ready);
}

SCENARIO("a standby leaves a dead connection, though its watch lives on another") {
  cluster.start(2);
  auto& standby = cluster.machines[1];
  standby.line.silence_calls();
  cluster.world.run_for(3min);
  CHECK(standby.keeper.status().pressure == PressureLevel::healthy);
}

SCENARIO("a keeper follows a client-go holder, and takes over from it") {
  auto& candidate = cluster.add_client_go();
  EVENTUALLY(cluster, candidate.leads(), 1s);
  auto& standby = cluster.add_machine();
  cluster.world.run_for(1min);
  CHECK(standby.line.writes() == 0);
  candidate.quit();
  EVENTUALLY(cluster, standby.shim.works(), 50ms);
}

SCENARIO("a term that begins stretched says so") {
  auto& first = cluster.start(1);
  auto& machine = cluster.add_machine();
  machine.line.set({.replies_late = 4s, .watch_denied = true});
  cluster.world.run_for(30s);
  first.restart_delay = 10min;
  first.terminate();
  EVENTUALLY(cluster, machine.keeper.status().leader, 2min);
  REQUIRE(cluster.api.lease.lease()->duration > 15s);
  CHECK(machine.keeper.count(Decision::Kind::stretched) > 0);
}

SCENARIO("the late replies that end a stall stretch nothing") {
  auto& holder = cluster.start(2);
  cluster.endure({.stalled = true}, cluster.world.between(3s, 28s));
  cluster.world.run_for(1min);
  CHECK(holder.keeper.count(Decision::Kind::stretched) == 0);
}

SCENARIO("a Lease is stretched no further than four round trips need") {
  auto& holder = cluster.start(2);
  holder.line.set({.replies_late = 2s});
  CHECK_FALSE(cluster.world.run_until([&] { return cluster.api.lease.lease()->duration > 15s; }, 1min));
  holder.line.set({.replies_late = 3500ms});
  CHECK_FALSE(cluster.world.run_until([&] { return cluster.api.lease.lease()->duration > 20s; }, 1min));
  CHECK(cluster.api.lease.lease()->duration == 20s);
}

SCENARIO("nothing is stretched for ten minutes after a holder that was no keeper") {
  auto& stock = cluster.add_client_go();
  EVENTUALLY(cluster, stock.leads(), 5s);
  auto& machine = cluster.add_machine();
  cluster.world.run_for(5s);
  stock.quit();
  EVENTUALLY(cluster, machine.works(), 5s);
  machine.line.set({.replies_late = 3500ms});
  cluster.world.run_for(9min);
  CHECK(machine.keeper.count(Decision::Kind::stretched) == 0);
  EVENTUALLY(cluster, machine.keeper.count(Decision::Kind::stretched) == 1, 2min);
}

}  // namespace
}  // namespace leasekeeper::simulation
