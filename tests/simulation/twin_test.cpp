// Each kind of program, through the same faults with and without a keeper. The keeper's twin must not do
// worse.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

const Elector operator_kind;
const Elector exiting{.names_itself = false};
const Elector gateway{.names_itself = false, .exits_on_loss = false};
const Elector own_counter{.names_itself = false, .counts_own_duration = true};

constexpr Timings flux{35s, 30s, 5s};

Machine& start(Cluster& cluster, std::vector<Elector> program, int count) {
  cluster.settings.guard.mode = Mode::proxy;
  // The hook form hides the exit status, so one exit proves nothing there. See start_hooked().
  const bool teaches_by_exit = !program[0].names_itself && program[0].exits_on_loss;
  cluster.settings.form = teaches_by_exit ? cluster.world.one_of({Form::sidecar, Form::wrapper})
                                          : cluster.world.one_of({Form::hook, Form::sidecar, Form::wrapper});
  cluster.program = std::move(program);
  return cluster.start(count);
}

// Plays the same seed without keepers and then with them, and gives both results.
auto twins(Cluster& cluster, const auto& play) {
  const auto seed = cluster.world.below(1U << 31U);
  Cluster stock(seed), kept(seed);
  stock.has_keepers = false;
  const auto without = play(stock);
  return std::pair{without, play(kept)};
}

// The faults are drawn first, since the twins' own draws differ.
void endure_faults(Cluster& cluster, std::uint64_t seed, int count) {
  World chance(seed);
  for (; count > 0; --count) {
    cluster.world.run_for(chance.between(20s, 40s));
    cluster.endure(chance.one_of<Weather>({{.refused = true}, {.stalled = true}, {.replies_late = 6s}}),
                   chance.between(20s, 70s));
  }
  cluster.world.run_for(1min);
}

void check_untouched(const Cluster& cluster) {
  for (const auto& machine : cluster.machines) {
    CHECK(machine.shim.pauses == 0);
    CHECK(machine.relay.refused == 0);
    CHECK(machine.relay.answered_locally == 0);
    CHECK(machine.keeper.lease_writes == 0);
  }
}

SCENARIO("twin: a gateway and a sharded controller that survive a loss are left alone") {
  std::vector program{gateway};
  for (auto count = cluster.world.below(4); count > 0; --count)
    program.push_back(
        {.lease = "bucket" + std::to_string(count), .names_itself = false, .exits_on_loss = false});
  start(cluster, program, 2);
  endure_faults(cluster, cluster.world.below(1000), 4);
  check_untouched(cluster);
  CHECK(cluster.starts() == 2);
  CHECK(cluster.working() == 1);
}

SCENARIO("twin: so is a gateway that is killed during an outage") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {gateway};
  auto& machine = cluster.start(1);
  machine.line.set({.refused = true});
  const bool is_late = cluster.world.percent(50);
  cluster.world.run_for(is_late ? 40s : 12s);
  machine.shim.crash_controller(is_late ? 1 : 128 + SIGKILL);
  machine.line.set({});
  endure_faults(cluster, 1, 2);
  check_untouched(cluster);
}

Machine& start_hooked(Cluster& cluster, const Elector& elector) {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.settings.form = Form::hook;
  cluster.program = {elector};
  return cluster.start(1);
}

void kill_in_an_outage(Cluster& cluster, Machine& machine, Duration after) {
  EVENTUALLY(cluster, machine.works(), 1min);
  cluster.world.run_for(5s);
  await_write(cluster);
  cluster.world.run_for(100ms);
  machine.line.set({.refused = true});
  cluster.world.run_for(after);
  machine.shim.crash_controller(unknown_status);
  cluster.world.run_for(2s);
  machine.line.set({});
}

SCENARIO("twin: so is one in the hook form, whenever it is killed, unless that repeats to the second") {
  auto& machine = start_hooked(cluster, gateway);
  const auto first = cluster.world.between(4s, 22s);
  for (const auto after : {first, first + 2s}) kill_in_an_outage(cluster, machine, after);
  endure_faults(cluster, 1, 2);
  check_untouched(cluster);
}

SCENARIO("twin: and even then, if it has outlived a loss") {
  auto& machine = start_hooked(cluster, gateway);
  cluster.world.run_for(5s);
  cluster.endure(cluster.world.one_of<Weather>({{.refused = true}, {.stalled = true}}),
                 cluster.world.between(20s, 50s));
  for (int count = 0; count < 2; ++count) kill_in_an_outage(cluster, machine, 12s);
  endure_faults(cluster, 1, 2);
  check_untouched(cluster);
}

SCENARIO("twin: an elector that exits in the hook form is kept after its second exit") {
  auto& machine = start_hooked(cluster, exiting);
  for (int outage = 0; outage < 5; ++outage) {
    cluster.world.run_for(cluster.world.between(30s, 50s));
    cluster.endure(cluster.world.one_of<Weather>({{.refused = true}, {.stalled = true}}), 30s);
  }
  CHECK(machine.shim.starts.size() == 3);
}

SCENARIO("twin: its exit does not make the API server look healthy") {
  auto& machine = start(cluster, {exiting}, 1);
  machine.line.set({.refused = true});
  cluster.world.run_for(1min);
  CHECK(machine.keeper.count(Decision::Kind::pressure_changed) == 1);
  machine.line.set({});
  EVENTUALLY(cluster, machine.keeper.status().pressure == PressureLevel::healthy, 15s);
}

SCENARIO("twin: one that restarts under the same name leads again at its first attempt") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {{.names_itself = false, .keeps_name = true}};
  auto& machine = cluster.start(1);
  cluster.world.run_for(5s);
  cluster.endure({.refused = true}, cluster.world.between(20s, 40s));
  EVENTUALLY(cluster, machine.works(), 5s);
  CHECK(machine.shim.starts.size() == 2);
}

SCENARIO("twin: a mark is not believed if it names no program, or another") {
  auto& machine = start(cluster, {gateway}, 2);
  cluster.annotate(annotation::exits_on_loss, cluster.world.one_of<std::string>({"2026", "2026 v0"}));
  endure_faults(cluster, 1, 2);
  check_untouched(cluster);
  CHECK(machine.shim.starts.size() == 1);
}

SCENARIO("twin: a mark that a person removes is unlearned, and the leader carries on by itself") {
  auto& machine = start(cluster, {gateway}, 1);
  cluster.annotate(annotation::exits_on_loss, "2026 v1");
  EVENTUALLY(cluster, machine.controller.protected_term().has_value(), 20s);
  cluster.world.run_for(cluster.world.between(0s, 5s));
  cluster.api.lease.edit([](LeaseRecord& record) { record.annotations.erase(annotation::exits_on_loss); });
  cluster.world.run_for(30s);
  CHECK(machine.controller.lost_elections == 0);
  endure_faults(cluster, 1, 2);
  CHECK(machine.shim.pauses == 0);
  CHECK(cluster.starts() == 1);
  CHECK_FALSE(cluster.api.lease.lease()->annotations.contains(annotation::exits_on_loss));
}

SCENARIO("twin: a process that has outlived a loss takes its program's mark off") {
  auto& machine = start(cluster, {gateway}, 1);
  cluster.world.run_for(5s);
  cluster.endure({.refused = true}, 40s);
  cluster.annotate(annotation::exits_on_loss, "2026 v1");
  EVENTUALLY(cluster, !cluster.api.lease.lease()->annotations.contains(annotation::exits_on_loss), 30s);
  endure_faults(cluster, 1, 2);
  CHECK(machine.shim.pauses == 0);
}

SCENARIO("twin: a manager that is rebuilt with no release leads again in the same process, and no later") {
  const auto [stock, kept] = twins(cluster, [](Cluster& twin) {
    auto& machine = start(twin, {operator_kind}, 1);
    twin.world.run_for(5s);
    const auto rebuilt = twin.world.now();
    machine.controller.start("rebuilt");
    EVENTUALLY(twin, machine.works(), 30s);
    CHECK(twin.starts() == 1);
    return twin.world.now() - rebuilt;
  });
  CHECK(kept <= stock + 4400ms);  // the elector's own poll
}

SCENARIO("twin: a paused process is resumed only while a lock that it holds as a stranger lasts") {
  auto& machine = start(cluster, {operator_kind}, 1);
  const auto held_for = cluster.world.one_of<Duration>({-20s, 15s, 60s});
  machine.keeper.handle(StrangersWrite{{"namespace", "lock"}, machine.clock.now() + held_for});
  cluster.endure({.refused = true}, 30s);
  EVENTUALLY(cluster, machine.works(), 30s);
  CHECK(cluster.starts() == (held_for == 15s ? 2 : 1));
}

SCENARIO(
    "twin: a paused leader that is the only backend of a webhook on Leases is replaced within a duration") {
  auto& machine = start(cluster, {operator_kind}, 1);
  cluster.api.admission_hangs = [&] { return !machine.shim.executing(); };
  cluster.endure({.refused = true}, 12s);
  EVENTUALLY(cluster, cluster.starts() == 2 && machine.works(), 35s);
}

SCENARIO("twin: a heartbeat stays watched when its process exits for an election") {
  auto& machine = start(
      cluster,
      {exiting, {.lease = "beat", .names_itself = false, .exits_on_loss = false, .is_heartbeat = true}}, 1);
  endure_faults(cluster, 1, 2);
  CHECK(machine.shim.starts.size() == 2);
  CHECK(cluster.api.named("beat-m0").lease.lease()->annotations.empty());
}

SCENARIO("twin: a standby whose keeper restarts just before the expiry takes over no later for that") {
  auto& leader = start(cluster, {exiting}, 1);
  cluster.endure({.refused = true}, 30s);
  EVENTUALLY(cluster, leader.keeper.leading().has_value(), 1min);
  cluster.settings.form = Form::sidecar;
  auto& standby = cluster.add_machine();
  cluster.world.run_for(10s);
  leader.line.set({.lost = 100});
  cluster.world.run_for(12s);
  standby.restart_delay = 10ms;
  standby.keeper.kill();
  EVENTUALLY(cluster, standby.works(), 3s + 2 * 4400ms + 100ms);  // It reads late, and then wakes late.
}

SCENARIO("twin: so is a lock, however long it is held, even if every election is to be kept") {
  cluster.settings.keeping = cluster.world.one_of({Keeping::earned, Keeping::every_election});
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {{.lease = "unused", .names_itself = false}};
  auto& machine = cluster.add_machine();
  cluster.world.run_for(1s);
  const LeaseWrite lock{
      .holder = "lock", .duration = cluster.world.one_of<Duration>({0s, 15s}), .renew_time = "1"};
  machine.relay.call_lease({.write = lock}, [](const LeaseReply&, bool) {});
  cluster.world.run_for(5min);
  machine.shim.crash_controller(0);
  cluster.world.run_for(1min);
  CHECK(cluster.api.lease.lease()->holder == "lock");
  CHECK(cluster.api.lease.lease()->annotations.empty());
  CHECK(machine.keeper.count(Decision::Kind::stuck) == 0);
}

SCENARIO("twin: and one that is extended and read back, and whose holder then exits") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {{.lease = "unused", .names_itself = false}};
  auto& machine = cluster.add_machine();
  const auto& lease = cluster.api.lease.lease();
  const auto call = [&](std::optional<LeaseWrite> write) {
    cluster.world.run_for(1s);
    if (write) write->base = lease;
    machine.relay.call_lease({.write = write}, [](const LeaseReply&, bool) {});
  };
  call(LeaseWrite{.holder = "lock", .duration = 15s, .renew_time = "1", .acquire_time = "1"});
  call(LeaseWrite{.holder = "lock", .duration = 15s, .renew_time = "2", .acquire_time = "1"});
  call(std::nullopt);
  cluster.world.run_for(6s);
  machine.shim.crash_controller(0);
  cluster.world.run_for(1min);
  CHECK(lease->renew_time == "2");
  CHECK(lease->annotations.empty());
}

SCENARIO("twin: but an elector that exits while its write hangs, after a slow read, is known to exit") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {{.lease = "unused", .names_itself = false}};
  auto& machine = cluster.add_machine();
  const auto& lease = cluster.api.lease.lease();
  const auto call = [&](const std::optional<LeaseWrite>& write, Duration wait) {
    machine.relay.call_lease({.write = write, .timeout = 10s}, [](const LeaseReply&, bool) {});
    cluster.world.run_for(wait);
  };
  const auto renewal = [&](const char* time) {
    return LeaseWrite{
        .base = lease, .holder = "me", .duration = 15s, .renew_time = time, .acquire_time = "1"};
  };
  cluster.world.run_for(1s);
  for (const auto* time : {"1", "2"}) call(renewal(time), 2s);
  machine.line.set({.replies_late = 6s});
  call(std::nullopt, 6100ms);
  call(renewal("3"), 3900ms);
  machine.shim.crash_controller(1);
  machine.line.set({});
  EVENTUALLY(cluster, lease->annotations.contains(annotation::exits_on_loss), 1min);
}

SCENARIO("twin: an operator loses no more processes, and none at all from its second outage on") {
  const auto kind = cluster.world.one_of({operator_kind, exiting, own_counter});
  const auto faults = cluster.world.below(1000);
  const auto [stock, kept] = twins(cluster, [&](Cluster& twin) {
    start(twin, {kind}, 2);
    twin.endure({.refused = true}, 30s);
    twin.world.run_for(1min);
    const int before = twin.starts();
    endure_faults(twin, faults, 4);
    return std::pair{before, twin.starts() - before};
  });
  CHECK(kept.first == (kind.names_itself ? 2 : stock.first));
  CHECK(stock.second > 0);
  CHECK(kept.second == 0);
}

SCENARIO("twin: a rival that counts by its own duration never leads beside a kept leader") {
  auto& leader = start(cluster, {cluster.world.one_of({operator_kind, own_counter})}, 1);
  leader.line.set({.refused = true});
  cluster.world.run_for(30s);
  leader.line.set({});
  EVENTUALLY(cluster, leader.works() && leader.keeper.leading(), 1min);
  auto& rival = cluster.add_client_go();
  rival.counts_own_duration = true;
  leader.line.set({.replies_late = cluster.world.between(1s, 4s)});
  cluster.world.run_for(1min);
  leader.line.set({.stalled = true});
  EVENTUALLY(cluster, rival.leads(), 25s);  // The referee sees to the rest.
}

SCENARIO("twin: nor does a watched one, beside a keeper that has stretched the Lease") {
  cluster.settings.given_timings.max_lease_duration = 60s;
  auto& leader = start(cluster, {operator_kind}, 1);
  cluster.settings.given_timings = {};
  cluster.program = {own_counter};
  auto& standby = cluster.add_machine();
  leader.line.set({.replies_late = 4s});
  EVENTUALLY(cluster, cluster.api.lease.lease()->duration >= 25s, 1min);
  cluster.world.run_for(10s);
  leader.line.set({.stalled = true});
  EVENTUALLY(cluster, standby.works(), 70s);
}

SCENARIO("twin: an outage that Flux's timings outlast brings no pause") {
  cluster.settings.timings = flux;
  auto& leader = start(cluster, {operator_kind}, 2);
  cluster.endure(cluster.world.one_of<Weather>({{.refused = true}, {.stalled = true}}), 24s);
  cluster.world.run_for(1min);
  CHECK(leader.shim.pauses == 0);
  CHECK(cluster.starts() == 2);
}

SCENARIO("twin: after a node dies, failover is no later, whatever came before") {
  const auto timings = cluster.world.one_of({Timings{}, flux});
  const auto before =
      cluster.world.one_of<Weather>({{}, {.stalled = true}, {.refused = true}, {.replies_late = 4s}});
  const auto length = cluster.world.between(5s, 40s);
  const auto calm = cluster.world.between(10s, 30s);
  const auto [stock, kept] = twins(cluster, [&](Cluster& twin) {
    twin.settings.timings = timings;
    start(twin, {operator_kind}, 2);
    twin.endure(before, length);
    twin.world.run_for(calm);
    EVENTUALLY(twin, twin.working() == 1, 2min);
    auto& leader = twin.machines[twin.machines[0].works() ? 0 : 1];
    const auto& standby = twin.machines[&leader == &twin.machines[0] ? 1 : 0];
    twin.world.run_for(1s);
    await_write(twin);
    leader.line.set({.lost = 100});
    const auto died = twin.world.now();
    EVENTUALLY(twin, standby.works(), 5min);
    return twin.world.now() - died;
  });
  CHECK(kept <= stock + 200ms);  // for a release, a read and the clocks' drift
}

SCENARIO("twin: a holder's release or hand-over goes through as it was written, and is taken up at once") {
  auto& leader = start(cluster, {cluster.world.one_of({operator_kind, gateway})}, 2);
  auto& standby = cluster.machines[1];
  const auto successor = cluster.world.percent(50) ? standby.controller.identity() : "";
  const auto& lease = cluster.api.lease.lease();
  await_write(cluster);
  cluster.world.run_for(100ms);
  leader.controller.resign(successor);
  EVENTUALLY(cluster, lease->holder == successor, 1s);
  CHECK(lease->duration == 15s);
  EVENTUALLY(cluster, standby.works(), 5s);
  cluster.world.run_for(1min);
  CHECK(leader.controller.failed_resignations == 0);
  CHECK(cluster.starts() == 2);
}

SCENARIO("twin: a leader that makes sure that its Lease exists goes on leading") {
  auto& leader = start(cluster, {operator_kind}, 2);
  Outcome outcome = Outcome::ok;
  leader.relay.call_lease({.write = LeaseWrite{.holder = cluster.world.one_of<std::string>({"", "other"})},
                           .from_elector = cluster.world.percent(50)},
                          [&](const LeaseReply& reply, bool) { outcome = reply.outcome; });
  cluster.world.run_for(1min);
  CHECK(outcome == Outcome::conflict);
  CHECK(cluster.api.referee.terms() == 1);
  CHECK(leader.works());
}

SCENARIO("twin: the heartbeat of a process that has resigned is not refused") {
  auto& leader = start(
      cluster,
      {operator_kind, {.lease = "beat", .names_itself = false, .exits_on_loss = false, .is_heartbeat = true}},
      1);
  leader.line.set({.replies_late = 2s});
  cluster.world.run_for(cluster.world.between(5s, 15s));
  leader.controller.resign(cluster.world.one_of<std::string>({"", "heir"}));
  cluster.world.run_for(12s);
  CHECK(leader.relay.refused == 0);
  CHECK(cluster.starts() == 1);
}

SCENARIO("twin: the reads of a leader whose writes the keeper cannot answer are not held") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {{.lease = "unused", .names_itself = false}};
  auto& machine = cluster.add_machine();
  cluster.api.lease.write({.holder = "chosen", .duration = 15s, .renew_time = "0"});
  for (int round = 1; round <= 5; ++round) {
    cluster.world.run_for(2s);
    Stored read;
    machine.relay.call_lease({.from_elector = true},
                             [&](const LeaseReply& reply, bool) { read = reply.record; });
    EVENTUALLY(cluster, read.has_value(), 100ms);
    const LeaseWrite renewal{
        .base = read, .holder = "chosen", .duration = 15s, .renew_time = std::to_string(round)};
    machine.relay.call_lease({.write = renewal, .from_elector = true, .is_opaque = true},
                             [](const LeaseReply&, bool) {});
  }
}

}  // namespace
}  // namespace leasekeeper::simulation
