// Promises 5 and 6: stuck controllers, always-on replicas, and requests.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

void make_always_on(Cluster& cluster) {
  cluster.settings.guard.mode = Mode::always_on;
  cluster.settings.drain_time = 5s;
}

SCENARIO("a stuck controller is restarted in place") {
  cluster.settings.checks.health = true;
  auto& holder = cluster.start(2);
  holder.shim.wedge_controller();
  EVENTUALLY(cluster, holder.shim.starts.size() == 2, 35s);
  CHECK(holder.shim.starts[1].reason == StartReason::stuck);
  CHECK(cluster.api.referee.terms() == 1);
}

SCENARIO("when restarts do not help, another replica leads") {
  cluster.settings.checks = {.health = true, .start_timeout = 10s};
  cluster.settings.max_restarts = 2;
  auto& holder = cluster.start(2);
  holder.shim.habits.always_stuck = true;
  holder.shim.wedge_controller();
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 2min);
  CHECK(holder.shim.starts.size() == 3);
}

SCENARIO("a lone replica campaigns again after yielding, and evicts its pod the second time") {
  cluster.settings.checks = {.health = true, .start_timeout = 10s};
  cluster.settings.max_restarts = 1;
  cluster.settings.evict_when_stuck = true;
  auto& holder = cluster.start(1);
  holder.shim.habits.always_stuck = true;
  holder.shim.wedge_controller();
  EVENTUALLY(cluster, cluster.api.referee.terms() == 2, 2min);
  CHECK(holder.keeper.evictions == 0);
  EVENTUALLY(cluster, holder.keeper.evictions == 1, 2min);
}

SCENARIO("a controller that SIGKILL cannot remove does not keep the Lease") {
  auto& holder = cluster.start(2);
  holder.shim.habits = {.takes_to_stop = 1h, .will_not_die = true};
  holder.restart_delay = 1h;
  holder.shim.log_fatal_line();
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 1min);
}

SCENARIO("a --before-start that hangs is stuck") {
  cluster.settings.guard.before_start = true;
  cluster.settings.checks.start_timeout = 10s;
  cluster.settings.max_restarts = 1;
  auto& holder = cluster.start(2);
  holder.shim.habits.preparation_hangs = true;
  holder.shim.crash_controller();
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 15s);
  CHECK(holder.keeper.count(Decision::Kind::stuck) == 1);
}

SCENARIO("a healthy run resets the count of restarts") {
  cluster.settings.max_restarts = 1;
  auto& holder = cluster.start(2);
  for (int crashes = 0; crashes < 4; ++crashes) {
    holder.shim.crash_controller();
    cluster.world.run_for(65s);
  }
  CHECK(holder.shim.starts.size() == 5);
  CHECK(cluster.api.referee.terms() == 1);
}

SCENARIO("a pause is not taken for being stuck") {
  cluster.settings.checks.health = true;
  auto& holder = cluster.start(2);
  cluster.endure({.refused = true}, 100s);
  cluster.world.run_for(2min);
  CHECK(holder.keeper.count(Decision::Kind::stuck) == 0);
  CHECK(cluster.starts() == 1);
}

SCENARIO("a work item is timed only while the controller runs with an API server") {
  cluster.settings.checks = {.metrics = true, .max_reconcile_time = 1min};
  auto& holder = cluster.start(1);
  holder.shim.wedge_controller();
  cluster.endure({.refused = true}, 100s);
  cluster.world.run_for(55s);
  CHECK(cluster.starts() == 1);
  EVENTUALLY(cluster, cluster.starts() == 2, 20s);
}

SCENARIO("the controller's own Lease going quiet means stuck, except in an outage") {
  make_always_on(cluster);
  cluster.settings.checks.own_lease = true;
  cluster.api.own_lease.write({.holder = "own", .duration = 15s});
  cluster.start(1);
  const auto renew_for = [&](Duration time) {
    for (; time > 0s; time -= 2s) {
      cluster.api.own_lease.edit([](LeaseRecord& record) { record.renew_time += "+"; });
      cluster.world.run_for(2s);
    }
  };
  renew_for(1min);
  cluster.endure({.refused = true}, 100s);
  cluster.world.run_for(20s);
  renew_for(1min);
  cluster.world.run_for(25s);
  CHECK(cluster.starts() == 1);
  EVENTUALLY(cluster, cluster.starts() == 2, 40s);
}

SCENARIO("the controller's own Lease going quiet while writes fail does not mean stuck") {
  make_always_on(cluster);
  cluster.settings.checks = {.own_lease = true, .start_timeout = 10s};
  cluster.api.own_lease.write({.holder = "own", .duration = 15s});
  cluster.start(2);
  cluster.api.own_lease.edit([](LeaseRecord& record) { record.renew_time += "+"; });
  cluster.endure({.writes_fail = true}, 100s);
  for (const auto& machine : cluster.machines) CHECK(machine.keeper.count(Decision::Kind::stuck) == 0);
}

SCENARIO("a log match during an outage is acted on afterwards") {
  if (cluster.world.percent(50)) make_always_on(cluster);
  auto& holder = cluster.start(1);
  cluster.set_weather(cluster.world.one_of<Weather>({{.refused = true}, {.stalled = true}}));
  cluster.world.run_for(cluster.world.between(20ms, 5s));
  holder.shim.log_fatal_line();
  cluster.world.run_for(1min);
  CHECK(holder.shim.signals.empty());
  cluster.set_weather({});
  EVENTUALLY(cluster, holder.shim.works(), 15s);
}

SCENARIO("after a long outage, always-on replicas restart once each, one at a time") {
  make_always_on(cluster);
  cluster.settings.checks.health = true;
  cluster.start(3);
  cluster.endure({.refused = true}, 3min);
  CHECK(cluster.starts() == 3);
  const auto two_are_out = [&] {
    return std::count_if(cluster.machines.begin(), cluster.machines.end(),
                         [](auto& each) { return !each.keeper.status().ready; }) > 1;
  };
  CHECK_FALSE(cluster.world.run_until(two_are_out, 2min));
  for (const auto& machine : cluster.machines) {
    REQUIRE(machine.shim.starts.size() == 2);
    CHECK(machine.shim.starts[1].reason == StartReason::outage);
  }
}

SCENARIO("an always-on controller that started just before a long outage is restarted") {
  make_always_on(cluster);
  auto& host = cluster.start(1);
  host.restart_delay = cluster.world.between(100ms, 2s);
  host.shim.kill();
  EVENTUALLY(cluster, host.shim.starts.size() == 2, 3s);
  cluster.world.run_for(20ms);  // One round trip, in which it fills its caches.
  cluster.endure({.refused = true}, 3min);
  EVENTUALLY(cluster, host.shim.starts.size() == 3, 1min);
}

SCENARIO("a few 429s in the middle of a long outage do not spare the restart") {
  make_always_on(cluster);
  auto& host = cluster.start(1);
  for (int piece = 0; piece < 3; ++piece) {
    cluster.endure({.refused = true}, 1min);
    cluster.endure({.throttled = 100}, 3s);
  }
  EVENTUALLY(cluster, host.shim.starts.size() == 2, 1min);
  CHECK(host.shim.starts[1].reason == StartReason::outage);
}

SCENARIO("behind a replica that never becomes ready, only a stuck one restarts") {
  make_always_on(cluster);
  cluster.settings.checks.ready = true;
  auto& broken = cluster.start(3);
  cluster.machines[1].line.set({.refused = true});
  broken.shim.log_fatal_line();
  broken.shim.habits.always_stuck = true;
  cluster.world.run_for(3min);
  cluster.machines[1].line.set({});
  cluster.machines[2].shim.log_fatal_line();
  EVENTUALLY(cluster, cluster.machines[2].shim.starts.size() == 2, 150s);
  cluster.world.run_for(5min);
  CHECK(cluster.machines[1].shim.starts.size() == 1);
}

SCENARIO("a finding that is withdrawn leaves the restart for an outage standing") {
  make_always_on(cluster);
  cluster.settings.checks.health = true;
  auto& host = cluster.start(1);
  cluster.endure({.refused = true}, 3min);
  cluster.api.turn.write({.holder = "other", .duration = 80s, .acquire_time = "after the outage"});
  cluster.world.run_for(20s);
  host.shim.wedge_controller();
  EVENTUALLY(cluster, host.keeper.count(Decision::Kind::stuck) == 1, 35s);
  host.shim.cure_controller();
  EVENTUALLY(cluster, host.shim.starts.size() == 2, 2min);
  CHECK(host.shim.starts[1].reason == StartReason::outage);
}

SCENARIO("a short outage restarts no always-on replica") {
  make_always_on(cluster);
  cluster.start(3);
  cluster.endure({.stalled = true}, 100s);
  cluster.world.run_for(2min);
  CHECK(cluster.starts() == 3);
}

SCENARIO("an outage that a restart caused is no reason for another") {
  make_always_on(cluster);
  cluster.settings.guard.max_outage = 20s;
  auto& host = cluster.start(4);
  host.shim.log_fatal_line();
  EVENTUALLY(cluster, !host.shim.signals.empty(), 15s);
  cluster.endure({.refused = true}, 40s);
  cluster.world.run_for(5min);
  CHECK(cluster.starts() == 5);
}

SCENARIO("an always-on controller that exits is started again with no API server, or no keeper") {
  make_always_on(cluster);
  auto& host = cluster.start(1);
  cluster.set_weather({.refused = true});
  host.restart_delay = 1h;
  if (cluster.world.percent(50)) host.keeper.kill();
  for (std::size_t starts = 2; starts < 10; ++starts) {
    host.shim.crash_controller();
    EVENTUALLY(cluster, host.shim.starts.size() == starts, 11s);
  }
}

SCENARIO("a restart request is obeyed once, even if the keeper then crashes") {
  auto& holder = cluster.start(2);
  cluster.annotate(annotation::restart, "0:x");
  EVENTUALLY(cluster, holder.shim.starts.size() == 2, 1s);
  CHECK(holder.shim.starts[1].reason == StartReason::requested);
  holder.keeper.kill();
  cluster.world.run_for(1min);
  CHECK(cluster.starts() == 2);
  CHECK(cluster.api.referee.terms() == 1);
}

// `leasekeeper restart` has only the Lease to go by, and the report that it read first may be a renewal old.
SCENARIO("once a restart request is taken, the Lease shows no running controller but the new one") {
  auto& holder = cluster.start(2);
  holder.shim.process.stop_for(3s);
  cluster.annotate(annotation::restart, "0:x");
  const auto shown = [&](const char* key) {
    return std::string(cluster.api.lease.lease()->annotation_value(key));
  };
  EVENTUALLY(cluster, shown(annotation::obeyed) == "0:x" && shown(annotation::controller) == "running", 10s);
  CHECK(shown(annotation::starts) == "2");
}

SCENARIO("after a step-down the Lease stays free for longer than a stock standby ever sleeps") {
  auto& holder = cluster.start(1);
  cluster.annotate(annotation::step_down, "0:x");
  const auto is_free = [&] { return cluster.api.lease.lease()->holder.empty(); };
  EVENTUALLY(cluster, is_free(), 3s);
  CHECK_FALSE(cluster.world.run_until([&] { return !is_free(); }, 5s));  // client-go sleeps up to 4.4 s.
  EVENTUALLY(cluster, holder.shim.starts.size() == 2, 3s);
}

SCENARIO("a request to an earlier term is dropped") {
  auto& holder = cluster.start(2);
  holder.restart_delay = 1h;
  holder.shim.kill();
  cluster.annotate(annotation::step_down, "0:x");
  cluster.world.run_for(2min);
  CHECK(cluster.machines[1].shim.works());
  CHECK(cluster.starts() == 2);
  CHECK_FALSE(cluster.api.lease.lease()->annotations.contains(annotation::step_down));
}

SCENARIO("a pause request stands for whoever holds the Lease, until it runs out") {
  auto& holder = cluster.start(2);
  cluster.annotate(annotation::pause, std::to_string((cluster.world.now() + 5min) / 1ms));
  EVENTUALLY(cluster, holder.shim.pauses == 1, 1s);
  holder.restart_delay = 1h;
  holder.terminate();
  CHECK_FALSE(cluster.world.run_until([&] { return cluster.working() > 0; }, 295s));
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 10s);
}

SCENARIO("a hung always-on controller is restarted whatever keeps the keeper's own calls from working") {
  make_always_on(cluster);
  cluster.settings.checks.health = true;
  cluster.settings.guard.max_outage = cluster.world.one_of<Duration>({0s, 2min});
  auto& host = cluster.start(2);
  const bool refusal = cluster.world.percent(50);
  host.line.set(refusal ? cluster.world.one_of<Weather>({{.denied = true}, {.writes_rejected = true}})
                        : cluster.world.one_of<Weather>(
                              {{.refused = true}, {.lost = 100}, {.throttled = 100}, {.writes_fail = true}}));
  host.shim.wedge_controller();
  EVENTUALLY(cluster, host.shim.starts.size() == 2, refusal ? 80s : 200s);
}

SCENARIO("an outage excuses a failing liveness probe for --max-outage") {
  make_always_on(cluster);
  cluster.settings.checks.health = true;
  auto& host = cluster.start(1);
  host.shim.wedge_controller();
  cluster.endure({.refused = true}, 115s);
  CHECK(host.shim.signals.empty());
}

SCENARIO("a pause of any kind ends in a fresh process after --max-outage") {
  auto& holder = cluster.start(1);
  cluster.annotate(annotation::pause, std::to_string((cluster.world.now() + 5min) / 1ms));
  EVENTUALLY(cluster, holder.shim.works() && holder.shim.pauses == 1, 310s);
  CHECK(holder.shim.starts.size() == 2);
  CHECK(holder.keeper.count(Decision::Kind::blocked) == 1);
}

SCENARIO("a good revision is ready once it has led, and a broken one never is") {
  cluster.settings.revision = "one";
  cluster.settings.exit_on_crash_loop = cluster.world.percent(50);
  cluster.start(cluster.world.one_of({1, 2, 3}));
  cluster.world.run_for(15s);
  const auto old_ones = cluster.machines.size();

  cluster.settings.revision = "broken";
  auto& broken = cluster.add_machine();
  broken.shim.habits.crashes_after = cluster.world.between(0s, 9s);
  CHECK_FALSE(cluster.world.run_until([&] { return broken.keeper.status().ready; }, 20min));
  CHECK(broken.shim.starts.size() == 3);
  CHECK(cluster.api.referee.terms() == 3);
  for (std::size_t old = 0; old < old_ones; ++old) CHECK(cluster.machines[old].keeper.status().ready);

  cluster.settings.revision = "mended";
  auto& mended = cluster.add_machine();
  EVENTUALLY(cluster, mended.keeper.status().ready, 11s);
  auto& sibling = cluster.add_machine();
  EVENTUALLY(cluster, sibling.keeper.status().ready, 3s);
  CHECK(cluster.api.referee.terms() == 4);
}

SCENARIO("a revision that never becomes ready gives the Lease back") {
  cluster.settings.checks.ready = true;
  auto& old = cluster.start(1);
  cluster.settings.revision = "hangs";
  cluster.add_machine().shim.habits.always_stuck = true;
  EVENTUALLY(cluster, old.shim.starts.size() == 2, 11min);
}

SCENARIO("behind a client-go holder a new revision is ready untried, so that a migration goes on") {
  auto& candidate = cluster.add_client_go();
  EVENTUALLY(cluster, candidate.leads(), 1s);
  cluster.settings.revision = "first";
  auto& standby = cluster.add_machine();
  EVENTUALLY(cluster, standby.keeper.status().ready, 1s);
  CHECK(standby.line.writes() == 0);
}

SCENARIO("a controller that hangs a minute into every run uses up its restarts") {
  cluster.settings.checks.metrics = true;
  cluster.settings.max_restarts = 1;
  auto& holder = cluster.start(2);
  for (std::size_t starts = 1; starts <= 2; ++starts) {
    EVENTUALLY(cluster, holder.shim.starts.size() == starts, 11min);
    cluster.world.run_for(1min);
    holder.shim.wedge_controller();
  }
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 11min);
}

SCENARIO("a requested restart that an outage holds up does not keep a hung controller in place") {
  make_always_on(cluster);
  cluster.settings.checks.health = true;
  auto& host = cluster.start(1);
  cluster.annotate(annotation::restart, "0:x");
  cluster.world.run_for(200ms);
  cluster.set_weather({.refused = true});
  host.shim.wedge_controller();
  EVENTUALLY(cluster, host.shim.starts.size() == 2, 200s);
}

SCENARIO("pauses for pressure do not hide a hung work item") {
  cluster.settings.pause_on_pressure = true;
  cluster.settings.checks = {.metrics = true, .max_reconcile_time = 2min};
  auto& holder = cluster.start(1);
  cluster.set_weather({.replies_late = 1500ms});
  holder.shim.wedge_controller();
  EVENTUALLY(cluster, holder.keeper.count(Decision::Kind::stuck) == 1, 6min);
}

}  // namespace
}  // namespace leasekeeper::simulation
