// A scenario for each rule that keeps promises 1, 3 and 4. The referee judges every step of each.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

constexpr Weather cut_off{.lost = 100};

// Slows the first machine's replies until its Lease is as long as it gets, then waits for a renewal.
void stretch(Cluster& cluster, Machine& holder) {
  holder.line.set({.replies_late = 6s});
  EVENTUALLY(cluster, holder.keeper.status().lease_duration == 30s, 1min);
  holder.line.set({.replies_late = 13s});
  EVENTUALLY(cluster, holder.keeper.status().lease_duration == 60s && holder.shim.works(), 2min);
}

SCENARIO("a holder that is cut off is paused, replaced, and killed unwoken") {
  auto& holder = cluster.start(2);
  holder.line.set(cut_off);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 16s);
  CHECK(holder.shim.pauses == 1);
  holder.line.set({});
  EVENTUALLY(cluster, holder.keeper.status().state == ControllerState::stopped, 5s);
  CHECK(holder.shim.signals.empty());
}

SCENARIO("the deadline counts from when a write was sent, not from its answer") {
  cluster.settings.timings.max_lease_duration = 15s;
  auto& holder = cluster.start(2);
  holder.line.set({.replies_late = 9s});
  await_write(cluster);
  cluster.world.run_for(10ms);
  holder.line.set(cut_off);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 16s);
}

SCENARIO("a write that committed unheard is known again, and costs no term") {
  auto& holder = cluster.start(2);
  await_write(cluster);
  holder.line.silence_connections();
  cluster.world.run_for(1min);
  CHECK(cluster.api.referee.terms() == 1);
  CHECK(cluster.pauses() == 0);
}

SCENARIO("a standby counts against the duration in the record") {
  auto& holder = cluster.start(2);
  stretch(cluster, holder);
  holder.line.set(cut_off);
  cluster.world.run_for(45s);
  CHECK(cluster.api.referee.terms() == 1);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 30s);
}

SCENARIO("a stretch is relied on only once it is acknowledged") {
  auto& holder = cluster.start(2);
  holder.line.set({.replies_late = 4s});
  await_write(cluster);
  await_write(cluster);  // Its answer shows that the slowness lasts, so the next write is a stretch.
  cluster.world.run_for(1s);
  holder.line.set({.writes_fail = true});
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 20s);
  CHECK(holder.keeper.count(Decision::Kind::stretched) == 0);
}

SCENARIO("a shrink waits for the shim to confirm its shorter permit") {
  auto& holder = cluster.start(2);
  stretch(cluster, holder);
  holder.line.set({});
  // The stop begins at any moment around the shrink.
  cluster.world.run_for(cluster.world.between(14s, 28s));
  holder.restart_delay = 1h;
  holder.shim.process.stop_for(3min);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 70s);
}

SCENARIO("a restarted keeper treats its first write as a shrink") {
  auto& holder = cluster.start(2);
  stretch(cluster, holder);
  holder.line.set({});
  holder.keeper.kill();
  EVENTUALLY(cluster, holder.keeper.status().leader, 2s);
  holder.restart_delay = 1h;
  holder.shim.process.stop_for(3min);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 70s);
}

SCENARIO("one's own name, written by somebody else, is no grant") {
  auto& holder = cluster.start(2);
  auto& standby = cluster.machines[1];
  holder.line.set(cut_off);
  cluster.api.lease.edit([&](LeaseRecord& record) { record.holder = standby.keeper.status().identity; });
  cluster.world.run_for(57s);
  CHECK(standby.shim.starts.empty());
  EVENTUALLY(cluster, standby.shim.works(), 5s);
}

SCENARIO("after a deletion or an emptying, a standby waits for a stretch that it may have missed") {
  auto& holder = cluster.start(2);
  auto& standby = cluster.machines[1];
  standby.line.set({.refused = true});
  stretch(cluster, holder);
  holder.line.set(cut_off);
  holder.line.silence_connections();
  cluster.api.referee.note_tampering();
  if (cluster.world.percent(50)) {
    cluster.api.lease.erase();
  } else {
    cluster.api.lease.edit([](LeaseRecord& record) { record.holder.clear(); });
  }
  standby.line.set({});
  EVENTUALLY(cluster, standby.shim.works(), 70s);
}

SCENARIO("a release that the holder did not write frees nothing") {
  auto& holder = cluster.start(2);
  holder.line.set(cut_off);
  holder.line.silence_connections();
  cluster.api.referee.note_tampering();
  cluster.api.lease.edit([](LeaseRecord& record) {
    record.holder.clear();
    record.duration = 1s;
  });
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 70s);
}

SCENARIO("a holder whose Lease is deleted starts a fresh process at once") {
  auto& holder = cluster.start(2);
  cluster.api.referee.note_tampering();
  cluster.api.lease.erase();
  EVENTUALLY(cluster, holder.shim.starts.size() == 2, 1s);
  CHECK(cluster.api.lease.lease()->term == 1);
}

SCENARIO("a duration that is shortened by hand shortens the permit") {
  auto& holder = cluster.start(1);
  auto& candidate = cluster.add_client_go();  // which believes the edit
  stretch(cluster, holder);
  holder.line.set({.writes_fail = true});
  cluster.world.run_for(9s);
  cluster.api.lease.edit([](LeaseRecord& record) { record.duration = 15s; });
  EVENTUALLY(cluster, candidate.leads(), 25s);
}

SCENARIO("old news decides nothing") {
  auto& first = cluster.start(2);
  auto& second = cluster.machines[1];
  // The second's watch lags far behind its calls, and so tells of the first's term during its own.
  second.line.set({.events_late = 3s});
  cluster.world.run_for(5s);
  first.terminate();
  EVENTUALLY(cluster, second.shim.works() || first.shim.starts.size() == 2, 10s);
  cluster.world.run_for(30s);
  CHECK(cluster.starts() == 2);
}

SCENARIO("after etcd is restored, the standby waits and the cluster recovers") {
  auto& first = cluster.start(2);
  cluster.annotate(annotation::step_down, "0:x");
  auto& second = cluster.machines[1];
  EVENTUALLY(cluster, second.shim.works(), 2s);
  stretch(cluster, second);
  cluster.world.run_for(30s);
  second.line.set(cut_off);
  second.line.silence_connections();
  cluster.api.referee.note_tampering();
  cluster.api.lease.restore(1000);
  first.line.reset_connections();
  EVENTUALLY(cluster, first.shim.works(), 70s);
}

SCENARIO("the Lease is renewed while the controller stops, and released once it is gone") {
  cluster.settings.guard.stop_timeout = 1min;
  auto& holder = cluster.start(2);
  holder.shim.habits.takes_to_stop = 40s;
  holder.terminate();
  cluster.world.run_for(39s);
  CHECK(holder.shim.executing());
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 3s);
}

SCENARIO("a release waits until the shim has given up the term") {
  auto& holder = cluster.start(2);
  // The order to start the next process is on its way to a stopped shim when the step-down comes.
  holder.shim.crash_controller();
  EVENTUALLY(cluster, holder.keeper.status().state == ControllerState::stopped, 1s);
  cluster.world.run_for(100ms);
  holder.shim.process.stop_for(1500ms);
  cluster.world.run_for(600ms);
  cluster.annotate(annotation::step_down, "0:x");
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 5s);
  cluster.world.run_for(5s);
}

SCENARIO("with no word from the shim, the Lease is left to expire") {
  auto& holder = cluster.start(2);
  holder.restart_delay = 1h;
  holder.shim.kill();
  cluster.world.run_for(12s);
  CHECK(cluster.api.lease.lease()->holder == "m0_1");
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 5s);
}

SCENARIO("a keeper that is stopped or killed cannot leave the controller running") {
  auto& holder = cluster.start(2);
  holder.restart_delay = 1h;
  cluster.world.percent(50) ? holder.keeper.kill() : holder.keeper.process.stop_for(1h);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 17s);
  CHECK(holder.shim.pauses == 1);
}

SCENARIO("a shim that is stopped dies by its backstop, ahead of a client-go candidate") {
  auto& holder = cluster.start(1);
  auto& candidate = cluster.add_client_go();
  cluster.world.run_for(10s);
  holder.restart_delay = 1h;
  holder.shim.process.stop_for(1h);
  holder.line.set(cut_off);
  EVENTUALLY(cluster, candidate.leads(), 25s);
  CHECK_FALSE(holder.shim.alive());
}

SCENARIO("a keeper whose shim does not answer lets another replica lead") {
  auto& holder = cluster.start(2);
  holder.shim.process.stop_for(1h);
  holder.restart_delay = 1h;
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 22s);
}

SCENARIO("a controller that will not freeze, or will not stop, is killed before the expiry") {
  cluster.settings.guard.on_deadline = cluster.world.one_of({OnDeadline::pause, OnDeadline::stop});
  auto& holder = cluster.start(2);
  holder.shim.habits = {.takes_to_stop = 1h, .will_not_freeze = true};
  holder.restart_delay = 1h;
  holder.line.set(cut_off);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 17s);
  CHECK(holder.shim.alive());
}

SCENARIO("a paused controller that is told to go is killed unwoken") {
  auto& holder = cluster.start(2);
  holder.line.set(cut_off);
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 17s);
  holder.terminate();
  EVENTUALLY(cluster, !holder.shim.alive(), 100ms);
  CHECK(holder.shim.signals.empty());
}

SCENARIO("a holder that was deposed unawares does not carry on when its name comes back") {
  cluster.settings.identity_is_fixed = true;
  auto& holder = cluster.start(1);
  holder.line.set({.refused = true});
  EVENTUALLY(cluster, holder.shim.pauses == 1, 11s);
  cluster.api.lease.edit([](LeaseRecord& record) { record.term += 2; });
  holder.line.set({});
  EVENTUALLY(cluster, holder.shim.works(), 70s);
  CHECK(holder.shim.starts.size() == 2);
}

SCENARIO("a paused holder does not carry on in a copy of its Lease, or one from a backup") {
  auto& holder = cluster.start(2);
  auto& other = cluster.machines[1];
  const auto copy = *cluster.api.lease.lease();
  holder.line.set({.refused = true});
  holder.line.reset_connections();
  EVENTUALLY(cluster, other.shim.works(), 17s);
  other.restart_delay = 1h;
  other.shim.kill();
  cluster.api.referee.note_tampering();
  if (cluster.world.percent(50)) {
    cluster.api.lease.restore(1000);
  } else {
    cluster.api.lease.erase();
    cluster.api.lease.write({.holder = copy.holder, .duration = copy.duration, .term = copy.term});
  }
  holder.line.set({});
  EVENTUALLY(cluster, holder.shim.works(), 70s);
  CHECK(holder.shim.starts.size() == 2);
}

SCENARIO("a deposed controller is killed at once, with no signal and no pause") {
  cluster.settings.guard.on_deadline = cluster.world.one_of({OnDeadline::pause, OnDeadline::stop});
  auto& holder = cluster.start(1);
  cluster.api.referee.note_tampering();
  cluster.api.lease.edit([](LeaseRecord& record) { record.holder = "somebody"; });
  EVENTUALLY(cluster, holder.keeper.status().state == ControllerState::stopped, 1s);
  CHECK(holder.shim.signals.empty());
  CHECK(holder.shim.pauses == 0);
}

SCENARIO("a shim that is replaced while the keeper is stopped gets no order of the old term") {
  auto& holder = cluster.start(1);
  holder.keeper.process.stop_for(5s);
  cluster.world.run_for(2500ms);  // A renewal is due first.
  holder.terminate();
  EVENTUALLY(cluster, holder.shim.starts.size() == 2, 5s);
  CHECK(holder.shim.term()->number == 1);
}

SCENARIO("the late answer to a renewal does not bring back a term that has ended") {
  auto& holder = cluster.start(1);
  holder.line.set({.replies_late = 900ms});
  await_write(cluster);
  holder.restart_delay = 100ms;
  holder.shim.kill();
  EVENTUALLY(cluster, holder.shim.works(), 20s);
  CHECK(cluster.api.lease.lease()->term == 1);
}

SCENARIO("after any change that the holder did not write, a standby waits for a stretch") {
  auto& holder = cluster.start(2);
  auto& standby = cluster.machines[1];
  auto& server = cluster.api.lease;
  const bool misses_stretch = cluster.world.percent(50);
  if (misses_stretch) standby.line.set({.refused = true});
  stretch(cluster, holder);
  holder.line.set(cut_off);
  holder.line.silence_connections();
  cluster.world.run_for(1s);
  cluster.api.referee.note_tampering();
  switch (cluster.world.below(misses_stretch ? 3 : 5)) {
    case 0: server.replace(1000, true); break;
    case 1: server.replace(1000, false); break;
    case 2: server.edit([](LeaseRecord& record) { record.duration = 15s; }); break;
    case 3:
      server.edit(
          [](LeaseRecord& record) { record = {record.uid, 0, "somebody", 15s, record.term, "", "9"}; });
      break;
    default:  // It looks like a takeover.
      server.edit(
          [](LeaseRecord& record) { record = {record.uid, 0, "somebody", 15s, record.term + 1, "", "9"}; });
  }
  standby.line.set({});
  EVENTUALLY(cluster, standby.shim.works(), 70s);
}

SCENARIO("a standby that has never seen the holder knows a re-created Lease for a copy") {
  auto& holder = cluster.start(1);
  await_write(cluster);
  const auto copy = *cluster.api.lease.lease();
  stretch(cluster, holder);
  holder.line.set(cut_off);
  holder.line.silence_connections();
  cluster.api.lease.erase();
  cluster.api.lease.write({{}, copy.holder, copy.duration, copy.term, copy.renew_time, "", copy.annotations});
  auto& newcomer = cluster.add_machine();
  EVENTUALLY(cluster, newcomer.shim.works(), 70s);
}

SCENARIO("the backstop stays armed until a killed tree is confirmed gone") {
  auto& holder = cluster.start(1);
  holder.shim.habits.will_not_die = true;
  holder.restart_delay = 1h;
  cluster.api.referee.note_tampering();
  cluster.api.lease.edit([](LeaseRecord& record) { record.holder = "somebody"; });
  cluster.world.run_for(5s);
  CHECK(holder.shim.alive());
  EVENTUALLY(cluster, !holder.shim.alive(), 9s);
}

SCENARIO("a keeper that comes back with a wider margin does not put the backstop off") {
  cluster.settings.guard.on_deadline = OnDeadline::stop;
  auto& holder = cluster.start(2);
  holder.shim.habits.takes_to_stop = 1h;
  holder.line.set(cut_off);
  cluster.settings.timings = {60s, 30s, 2s, 240s};
  holder.keeper.kill();
  EVENTUALLY(cluster, cluster.machines[1].shim.works(), 17s);
}

}  // namespace
}  // namespace leasekeeper::simulation
