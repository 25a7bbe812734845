// A controller that is up but useless, and all that must not be taken for one.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

using Note = WatchNote::Kind;
using Kind = Decision::Kind;

const Elector operator_kind;
const Elector gateway{.names_itself = false, .exits_on_loss = false};
constexpr Duration stuck_after = 5min;
constexpr Duration long_enough = 8min;  // for a verdict and its restart

Machine& start(Cluster& cluster, const Elector& elector, int count = 1) {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.settings.form = cluster.world.one_of({Form::hook, Form::sidecar, Form::wrapper});
  cluster.settings.checks.start_timeout = 2min;
  cluster.program = {elector};
  return cluster.start(count);
}

// Tells of calls on one collection, each with the number of the last `watches` or `lists`.
void tell(Machine& machine, std::initializer_list<Note> kinds, bool by_informer = true,
          std::uint64_t bytes = 0) {
  RelayNotes notes;
  bool is_watch = true;
  for (const auto kind : kinds) {
    if (kind == Note::watches || kind == Note::lists) is_watch = kind == Note::watches;
    if (kind == Note::watches || kind == Note::lists) ++machine.relay.last_noted_call;
    notes.watches.push_back({kind, machine.relay.last_noted_call, "/api/v1/pods", machine.clock.now(), 1min,
                             bytes, by_informer, is_watch});
  }
  machine.keeper.handle(notes);
}

void blind(Machine& machine) { tell(machine, {Note::watches, Note::ended}); }

int starts(const Machine& machine) { return static_cast<int>(machine.shim.starts.size()); }

bool needs_a_person(const Machine& machine) {
  return std::ranges::any_of(machine.keeper.status().problems,
                             [](const Problem& problem) { return problem.reason == Problem::Reason::stuck; });
}

void check_left_alone(Cluster& cluster, const Machine& machine) {
  cluster.world.run_for(long_enough);
  CHECK(machine.keeper.count(Kind::stuck) == 0);
  CHECK(starts(machine) == 1);
}

SCENARIO("verdict: a leader whose informer has died gives its Lease up at once, and says why") {
  auto& leader = start(cluster, operator_kind, 2);
  blind(leader);
  cluster.world.run_for(stuck_after - 2s);
  CHECK(leader.keeper.count(Kind::stuck) == 0);
  EVENTUALLY(cluster, cluster.api.lease.lease()->term == 1 && cluster.working() == 1, 20s);
  const auto note = FindingNote::read(cluster.api.lease.lease()->annotations).value();
  CHECK(std::tie(note.kind, note.certainty, note.subject) ==
        std::tuple("informer-died", "proof", "/api/v1/pods"));
  CHECK(note.evidence.starts_with("it has not watched pods for 5m"));
  EVENTUALLY(cluster, !cluster.api.lease.lease()->annotations.contains(annotation::restarting), 3min);
  CHECK(starts(leader) == 2);
}

SCENARIO("verdict: a watch may end for good in many healthy ways") {
  auto& machine = start(cluster, gateway);
  switch (cluster.world.below(8)) {
    case 0: tell(machine, {Note::watches, Note::ended, Note::watches, Note::closed}); break;
    case 1: tell(machine, {Note::watches, Note::ended, Note::lists, Note::failed}); break;
    case 2: tell(machine, {Note::watches, Note::ended}, false); break;
    case 3: tell(machine, {Note::watches, Note::timed_out, Note::watches, Note::timed_out}, false); break;
    case 4:
      machine.relay.collection_changes = false;
      return blind(machine), check_left_alone(cluster, machine);
    case 5:
      machine.relay.collection_exists = false;
      return blind(machine), check_left_alone(cluster, machine);
    case 6: tell(machine, {Note::watches, Note::ended, Note::watches, Note::ended}, false, 100'000); break;
    default:  // an informer for one job
      tell(machine, {Note::watches, Note::closed});
      cluster.world.run_for(3min);
      blind(machine);
  }
  check_left_alone(cluster, machine);
}

SCENARIO("verdict: an outage and client-go's back-off are not held against it") {
  cluster.settings.stuck_after = 10s;
  start(cluster, gateway, 2);
  auto& machine = cluster.machines.back();  // whose informer is not that of a term
  tell(machine, {Note::watches, Note::ended});
  for (int attempt = 0; attempt < 6; ++attempt) tell(machine, {Note::lists, Note::failed});
  blind(machine);
  cluster.endure({.refused = true}, 5min);
  cluster.world.run_for(1min);
  CHECK(machine.keeper.count(Kind::stuck) == 0);
  EVENTUALLY(cluster, starts(machine) == 2, 2min);
}

SCENARIO("verdict: replicas that all serve restart one at a time, and unready first") {
  start(cluster, gateway, 3);
  for (auto& machine : cluster.machines) blind(machine);
  std::map<std::string, bool> drained;
  const auto done = [&] {
    int unready = 0;
    for (const auto& machine : cluster.machines) {
      const auto status = machine.keeper.status();
      unready += status.ready ? 0 : 1;
      drained[machine.name] |= status.draining && status.state == ControllerState::running;
    }
    if (unready > 1) cluster.world.fail("two replicas are out of service at once");
    return cluster.starts() == 6;
  };
  REQUIRE(cluster.world.run_until(done, stuck_after + 6min));
  for (const auto& machine : cluster.machines) CHECK(drained[machine.name]);
  CHECK(cluster.pauses() == 0);
}

SCENARIO("verdict: with no Lease to write, it waits a random time") {
  const bool is_refused = cluster.world.percent(50);
  start(cluster, {.names_itself = false, .exits_on_loss = false, .is_heartbeat = !is_refused}, 2);
  auto& machine = cluster.machines[1];
  machine.line.set({.writes_rejected = is_refused});
  blind(machine);
  EVENTUALLY(cluster, starts(machine) == 2, 2 * stuck_after + 1min);
  CHECK(machine.keeper.count(Kind::waiting) == 1);
}

SCENARIO("verdict: after two restarts for the same one, a person is told") {
  cluster.settings.stuck_after = 30s;
  auto& machine = start(cluster, operator_kind);
  for (int start = 2; start <= 3; ++start) {
    blind(machine);
    EVENTUALLY(cluster, starts(machine) == start && machine.works(), 2min);
    CHECK_FALSE(needs_a_person(machine));
  }
  blind(machine);
  cluster.world.run_for(3min);
  CHECK(starts(machine) == 3);
  CHECK(needs_a_person(machine));
  tell(machine, {Note::watches});
  CHECK_FALSE(needs_a_person(machine));
}

SCENARIO("verdict: --observe-only only reports, and --stuck-after=0 does not look") {
  const bool observes = cluster.settings.observe_only = cluster.world.percent(50);
  cluster.settings.stuck_after = observes ? 1min : 0s;
  auto& machine = start(cluster, gateway);
  tell(machine, {Note::watches, Note::unread});
  cluster.world.run_for(3min);
  CHECK(starts(machine) == 1);
  CHECK(machine.relay.ended_watches == 0);
  CHECK(machine.keeper.lease_writes == 0);
  CHECK(needs_a_person(machine) == observes);
}

SCENARIO("verdict: a watch that is not read is ended, and the process only if that does not help") {
  auto& machine = start(cluster, gateway);
  tell(machine, {Note::watches, Note::unread});
  cluster.world.run_for(4min);
  tell(machine, {Note::read, Note::unread});
  cluster.world.run_for(4min);
  CHECK(machine.relay.ended_watches == 0);
  EVENTUALLY(cluster, machine.relay.ended_watches == 1, 2min);
  if (cluster.world.percent(50)) return tell(machine, {Note::watches}), check_left_alone(cluster, machine);
  EVENTUALLY(cluster, starts(machine) == 2, 1min);
}

SCENARIO("verdict: a component has to come back with the Lease, and only then") {
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {gateway};
  auto& machine = cluster.add_machine();
  EVENTUALLY(cluster, machine.works(), 5s);
  tell(machine, {Note::watches});
  cluster.world.run_for(1min);
  const auto story = cluster.world.below(3);
  if (story == 2) cluster.add_machine();
  machine.line.set({.refused = true});
  EVENTUALLY(cluster, !machine.works(), 20s);
  tell(machine, {Note::closed});
  cluster.world.run_for(story == 2 ? 30s : cluster.world.between(0s, 20s));
  machine.line.set({});
  if (story == 2) return check_left_alone(cluster, machine);  // a standby now
  EVENTUALLY(cluster, machine.works(), 30s);
  if (story == 1) return tell(machine, {Note::watches}), check_left_alone(cluster, machine);
  EVENTUALLY(cluster, starts(machine) == 2, long_enough);
}

SCENARIO("verdict: one that has stopped campaigning is restarted once nobody else leads") {
  auto& machine = start(cluster, {.names_itself = false, .exits_on_loss = false, .campaigns_once = true}, 2);
  cluster.world.run_for(5s);
  machine.line.set({.refused = true});
  EVENTUALLY(cluster, cluster.machines[1].works(), 1min);
  machine.line.set({});
  check_left_alone(cluster, machine);
  cluster.machines[1].line.set({.refused = true});
  EVENTUALLY(cluster, starts(machine) == 2 && machine.works(), 3min);
}

SCENARIO("verdict: one that waits for an answer is still campaigning") {
  cluster.settings.stuck_after = 10s;
  auto& machine = start(cluster, {.names_itself = false, .exits_on_loss = false, .campaigns_once = true});
  cluster.world.run_for(5s);
  cluster.endure({.refused = true}, 15s);
  const LeaseRequest read{.id = {1'000'000}, .lease = {"namespace", "lease"}};
  machine.keeper.handle(read);
  check_left_alone(cluster, machine);
  machine.keeper.handle(cluster.world.percent(50) ? Event(LeaseResult{read})
                                                  : LeaseRequestGone{read.id, read.lease});
  EVENTUALLY(cluster, starts(machine) == 2, 2min);
}

SCENARIO("verdict: one that is withdrawn while the replica drains costs no restart") {
  cluster.settings.stuck_after = 10s;
  auto& machine = start(cluster, gateway);
  blind(machine);
  EVENTUALLY(cluster, machine.keeper.status().draining, 30s);
  tell(machine, {Note::watches});
  cluster.world.run_for(30s);
  CHECK(starts(machine) == 1);
  CHECK(machine.keeper.status().ready);
  CHECK_FALSE(cluster.api.lease.lease()->annotations.contains(annotation::restarting));
}

SCENARIO("verdict: one that has resigned is not") {
  auto& machine = start(cluster, {.names_itself = false, .exits_on_loss = false, .campaigns_once = true});
  cluster.world.run_for(10s);
  machine.controller.resign();
  cluster.world.run_for(5s);
  if (machine.controller.failed_resignations == 0) check_left_alone(cluster, machine);
}

SCENARIO("verdict: a token is stale if it goes on being refused, and the keeper's is not") {
  cluster.settings.stuck_after = 1min;
  auto& machine = start(cluster, gateway);
  const auto refuse_for = [&](Duration span, bool same_token) {
    for (std::size_t count = 1; count <= static_cast<std::size_t>(span / 10s); ++count) {
      machine.keeper.handle(RelayNotes{.tokens = {{same_token ? 0 : count, 1}}});
      cluster.world.run_for(10s);
    }
  };
  refuse_for(3min, false);
  machine.line.set({.denied = true});
  refuse_for(3min, true);
  CHECK(machine.keeper.count(Kind::stuck) == 0);
  machine.line.set({});
  refuse_for(90s, true);
  EVENTUALLY(cluster, starts(machine) == 2, 1min);
}

SCENARIO("verdict: a queue that finishes nothing is a warning, and after an hour a restart") {
  cluster.settings.checks.found_metrics = true;
  cluster.settings.timings = {137s, 107s, 26s};
  cluster.settings.probe_interval = 1min;
  auto& machine = start(cluster, gateway);
  for (int finished = 0; finished < 4; ++finished) {
    machine.keeper.busy_queues = [&cluster, finished] {
      const double longest = to_seconds(cluster.world.now());
      return std::vector<ControllerMetrics::WorkQueue>{{"widgets", double(finished), 2, longest, longest}};
    };
    cluster.world.run_for(9min);
  }
  CHECK(machine.keeper.count(Kind::stuck) == 0);
  cluster.world.run_for(45min);
  CHECK(needs_a_person(machine));
  CHECK(starts(machine) == 1);
  EVENTUALLY(cluster, starts(machine) == 2, 12min);
}

SCENARIO("verdict: a queue that was stopped, or has one long item and little behind it, is left alone") {
  cluster.settings.checks.found_metrics = true;
  cluster.settings.checks.max_reconcile_time = 1min;
  auto& machine = start(cluster, gateway);
  machine.keeper.busy_queues = [&cluster, story = cluster.world.below(4)] {
    const double longest = to_seconds(cluster.world.now());
    const std::vector<ControllerMetrics::WorkQueue> stories{
        {"its gauges are frozen", 0, 50, 3, 3},
        {"its own item waits", 0, 1, longest, longest},
        {"so do those of three workers", 0, 3, longest, 3 * longest},
        {"it says how many workers it has", 0, 4, longest, longest, 4}};
    return std::vector{stories[story]};
  };
  check_left_alone(cluster, machine);
}

SCENARIO("verdict: a client that is no informer has its unread watch ended, and nothing more") {
  auto& machine = start(cluster, cluster.world.one_of({gateway, operator_kind}));
  tell(machine, {Note::watches, Note::unread}, false);
  EVENTUALLY(cluster, machine.relay.ended_watches == 1, stuck_after + 1s);
  tell(machine, {Note::ended}, false);
  check_left_alone(cluster, machine);
}

SCENARIO("verdict: an informer that has moved to another version of its resource is not dead") {
  auto& machine = start(cluster, gateway);
  const auto note = [&](Note kind, std::uint64_t call, const std::string& version) {
    machine.keeper.handle(RelayNotes{
        {{kind, call, "/apis/example.com/" + version + "/gadgets", machine.clock.now(), 1min, 0, true}}});
  };
  note(Note::watches, 1, "v1beta1");
  note(Note::ended, 1, "v1beta1");
  cluster.world.run_for(cluster.world.between(0s, 1min));
  note(Note::watches, 2, "v1");
  check_left_alone(cluster, machine);
}

SCENARIO("verdict: a component that is missing after another's long term is only suspected") {
  cluster.settings.stuck_after = 1min;
  cluster.settings.guard.mode = Mode::proxy;
  cluster.program = {gateway};
  auto& machine = cluster.add_machine();
  EVENTUALLY(cluster, machine.works(), 5s);
  tell(machine, {Note::watches});
  auto& other = cluster.add_machine();
  cluster.world.run_for(1min);
  machine.line.set({.refused = true});
  EVENTUALLY(cluster, !machine.works(), 20s);
  tell(machine, {Note::closed});
  EVENTUALLY(cluster, other.works(), 30s);
  machine.line.set({});
  cluster.world.run_for(2min);
  other.line.set({.refused = true});
  EVENTUALLY(cluster, machine.works(), 1min);
  check_left_alone(cluster, machine);
  CHECK(machine.keeper.count(Kind::suspected) == 1);
}

void stop_a_loop_of_watches(Machine& machine) {
  tell(machine, {Note::watches, Note::ended, Note::watches, Note::ended}, false);
}

SCENARIO("suspicion: a program that may be serving is reported, and its Lease is not written") {
  auto& machine = start(cluster, gateway);
  stop_a_loop_of_watches(machine);
  check_left_alone(cluster, machine);
  CHECK(machine.keeper.count(Kind::suspected) == 1);
  CHECK(machine.keeper.lease_writes == 0);
  CHECK_FALSE(needs_a_person(machine));
}

SCENARIO("suspicion: a controller that is built to exit is restarted at a quiet moment, once") {
  cluster.settings.stuck_after = 30s;
  auto& machine = start(cluster, operator_kind);
  stop_a_loop_of_watches(machine);
  for (int second = 0; second < 90; second += 3) {
    machine.keeper.handle(RelayTraffic{.requests = 1, .writes = true});
    cluster.world.run_for(3s);
  }
  CHECK(starts(machine) == 1);
  EVENTUALLY(cluster, starts(machine) == 2 && machine.works(), 1min);
  stop_a_loop_of_watches(machine);
  cluster.world.run_for(3min);
  CHECK(starts(machine) == 2);
  CHECK(machine.keeper.count(Kind::suspected) == 2);
}

}  // namespace
}  // namespace leasekeeper::simulation
