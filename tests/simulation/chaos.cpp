#include "simulation/chaos.h"

#include <utility>

#include "simulation/cluster.h"

namespace leasekeeper::simulation {
namespace {

Settings random_settings(World& world) {
  Settings settings{.identity_is_fixed = world.percent(30)};
  settings.form = world.one_of({Form::sidecar, Form::sidecar, Form::wrapper});
  settings.timings = world.one_of<Timings>({{}, {}, {4s, 2s, 500ms}, {35s, 30s, 5s}, {137s, 107s, 26s}});
  const auto duration = settings.timings.lease_duration;
  const auto period = settings.timings.retry_period;
  settings.timings.max_lease_duration = duration * world.one_of({1, 2, 4});
  settings.guard = {.mode = world.percent(85) ? Mode::exclusive : Mode::always_on,
                    .on_deadline = world.percent(80) ? OnDeadline::pause : OnDeadline::stop,
                    .pause_signal = world.one_of({0, 0, SIGUSR1}),
                    .stop_timeout = duration * world.one_of({1, 4}) / 3,
                    .max_outage = duration * world.one_of({0, 1, 8}),
                    .pause_notice = period,
                    .before_start = world.percent(15)};
  const bool by_metrics = world.percent(25);
  settings.checks = {.health = !by_metrics,
                     .metrics = by_metrics,
                     .start_timeout = duration,
                     .max_reconcile_time = duration};
  settings.max_restarts = world.one_of({0, 1, 5});
  settings.pause_on_pressure = settings.policy().needs_permit && world.percent(15);
  settings.slow_latency = period / 2;
  settings.probe_interval = period * world.one_of({2, 5});
  settings.drain_time = world.one_of<Duration>({0s, period});
  settings.exit_on_crash_loop = world.percent(50);
  if (settings.policy().only_leader_runs && world.percent(50)) settings.revision = "one";
  return settings;
}

// The timings become the controller's, which the keeper learns from it.
Settings in_proxy_mode(World& world, Settings settings) {
  settings.guard.mode = Mode::proxy;
  settings.guard.pause_signal = 0;
  settings.identity_is_fixed = false;
  settings.revision.clear();
  if (world.percent(40)) settings.form = Form::hook;
  settings.guard.before_start &= settings.form != Form::hook;
  if (world.percent(30)) settings.given_timings.max_lease_duration = settings.timings.max_lease_duration;
  if (world.percent(20)) settings.keeping = Keeping::every_election;
  settings.max_outage_is_given = world.percent(50);
  return settings;
}

// Only the owner's --max-lease-duration may endanger an elector that counts by its own duration.
std::vector<Elector> random_program(World& world, bool stretches) {
  const Elector plain{.names_itself = false,
                      .exits_on_loss = world.percent(60),
                      .counts_own_duration = !stretches && world.percent(50)};
  std::vector program{world.percent(65) ? Elector{} : plain};
  if (world.percent(25)) program.push_back({.lease = "second", .names_itself = world.percent(70)});
  if (world.percent(25))
    program.push_back(
        {.lease = "heartbeat", .names_itself = false, .exits_on_loss = false, .is_heartbeat = true});
  for (int shards = world.percent(4) ? 6 : 0; shards > 0; --shards)
    program.push_back({.lease = "shard" + std::to_string(shards)});
  return program;
}

class Chaos {
 public:
  Chaos(std::uint64_t seed, bool proxied) : cluster_(seed) {
    cluster_.settings = random_settings(world_);
    if (proxied) cluster_.settings = in_proxy_mode(world_, cluster_.settings);
    const bool stretches = !proxied || cluster_.settings.given_timings.max_lease_duration;
    if (proxied) cluster_.program = random_program(world_, stretches);
    const bool releases = proxied && world_.percent(40);
    for (int count = world_.one_of({1, 2, 2, 2, 3, 3, 5}); count > 0; --count)
      cluster_.add_machine().controller.releases_on_stop = releases;
    if (cluster_.settings.policy().needs_permit && world_.percent(25))
      cluster_.add_client_go().counts_own_duration = !stretches && world_.percent(50);
    may_tamper_ = world_.percent(30);
  }

  void run() {
    for (auto faults = 2 + world_.below(10); faults > 0; --faults) {
      world_.run_for(some_time(1) / 2);
      do_harm();
    }
    world_.run_for(some_time(2));
    heal();
    expect_recovery();
  }

 private:
  // Half the time very short, so that faults land inside one another's windows.
  Duration some_time(int durations) {
    const auto& timings = cluster_.settings.timings;
    return world_.between(0s, world_.one_of<Duration>({20ms, timings.retry_period, timings.lease_duration,
                                                       timings.lease_duration * durations}));
  }

  Machine& some_machine() {
    auto& machines = cluster_.machines;
    for (auto& machine : machines) {
      if (machine.keeper.status().leader && world_.percent(60)) return machine;
    }
    return machines[world_.below(machines.size())];
  }

  void do_harm() {
    const auto kind = world_.below(10);
    if (kind < 5) return harm_network();
    if (kind < 9) return harm_processes(some_machine());
    may_tamper_ ? tamper() : make_request();
  }

  Weather some_weather() {
    const auto late = some_time(2);
    return world_.one_of<Weather>({{},
                                   {},
                                   {.refused = true},
                                   {.stalled = true},
                                   {.lost = 100},
                                   {.requests_late = late},
                                   {.replies_late = late},
                                   {.replies_late = cluster_.settings.timings.retry_period * 3 / 2},
                                   {.events_late = late},
                                   {.jitter = late},
                                   {.jitter = late, .lost = 25},
                                   {.throttled = world_.one_of({50, 100}), .retry_after = late},
                                   {.denied = true},
                                   {.watch_denied = true},
                                   {.writes_rejected = true},
                                   {.writes_fail = true}});
  }

  void harm_network() {
    world_.note("chaos", "the weather changes");
    const auto kind = world_.below(8);
    if (kind < 3) return cluster_.set_weather(some_weather());
    if (kind < 7) return some_machine().line.set(some_weather());
    some_machine().line.silence_connections();
  }

  void harm_processes(Machine& machine) {
    const auto kind = world_.below(11);
    world_.note("chaos", "harm " + std::to_string(kind) + " to " + machine.name);
    machine.restart_delay = 5ms + some_time(1);
    switch (kind) {
      case 0:
      case 1: return machine.keeper.kill();
      case 2: return machine.shim.kill();
      case 3: return machine.keeper.process.stop_for(some_time(3));
      case 4:
      case 5: return machine.shim.process.stop_for(some_time(3));
      case 6: machine.shim.habits.takes_to_stop = some_time(3); [[fallthrough]];
      case 7: return machine.terminate();
      case 8: return machine.shim.crash_controller();
      case 9: return world_.percent(50) ? machine.shim.wedge_controller() : machine.shim.log_fatal_line();
      default: machine.shim.habits.will_not_freeze = true;
    }
  }

  void make_request() {
    const auto& lease = cluster_.api.lease.lease();
    if (!lease) return;
    world_.note("chaos", "a request");
    if (world_.percent(30)) {
      return cluster_.annotate(annotation::pause, std::to_string((world_.now() + some_time(2)) / 1ms));
    }
    cluster_.annotate(world_.one_of({annotation::restart, annotation::step_down}),
                      std::to_string(lease->term) + ":" + std::to_string(world_.now().count()));
  }

  void tamper() {
    auto& server = cluster_.api.lease;
    const auto kind = world_.below(9);
    world_.note("chaos", "tampering " + std::to_string(kind));
    cluster_.api.referee.note_tampering();
    for (auto& [name, contest] : cluster_.api.others) contest.referee.note_tampering();
    switch (kind) {
      case 0:
      case 1: return server.erase();
      case 2: return server.edit([](LeaseRecord& record) { record.holder.clear(); });
      case 3:
        return server.edit(
            [&](LeaseRecord& record) { record.holder = some_machine().keeper.status().identity; });
      case 4: return server.edit([](LeaseRecord& record) { record.duration *= 2; });
      case 5: return server.edit([](LeaseRecord& record) { record.duration = 1s; });
      case 6:
      case 7: return server.replace(1 + world_.below(20), kind == 7);
      default: restore();
    }
  }

  // Versions are used again after a restore, so only recovery is promised.
  void restore() {
    cluster_.api.referee.excuse_everything();
    cluster_.api.lease.restore(1 + world_.below(10));
    for (auto& machine : cluster_.machines) machine.line.reset_connections();
  }

  void heal() {
    world_.note("chaos", "healed");
    cluster_.set_weather({});
    for (auto& machine : cluster_.machines) {
      machine.shim.habits = {};
      machine.restart_delay = 1s;
      // A container that has lost its hooked shim works unprotected, and is reported until somebody restarts
      // it.
      if (!machine.shim.alive()) machine.shim.crash_controller();
    }
  }

  std::string what_is_wrong() const {
    const bool exclusive = cluster_.settings.policy().needs_permit;
    int leaders = cluster_.client_go && cluster_.client_go->leads() ? 1 : 0;
    for (const auto& machine : cluster_.machines) {
      const auto status = machine.keeper.status();
      if (status.pressure != PressureLevel::healthy) return machine.name + " sees pressure";
      leaders += (machine.electors.size() == 1 ? status.leading : machine.controller.leads()) ? 1 : 0;
    }
    if (leaders != 1) return std::to_string(leaders) + " replicas lead";
    const int wanted = exclusive ? 1 : static_cast<int>(cluster_.machines.size());
    if (cluster_.working() != wanted) return std::to_string(cluster_.working()) + " controllers work";
    for (const auto& machine : cluster_.machines) {
      if (!machine.keeper.status().ready) return machine.name + " is not ready";
    }
    return "";
  }

  // All must be well for a whole Lease duration on end.
  void expect_recovery() {
    const auto& timings = cluster_.settings.timings;
    const Duration limit = world_.now() + 30 * timings.lease_duration + 2min;
    Duration well_since = world_.now();
    for (int upsets = 0; world_.now() - well_since < timings.lease_duration;) {
      // A replica that has run out of restarts stays unready for as long as it remembers its failures.
      const auto wrong = what_is_wrong();
      const bool only_unready = wrong.empty() || wrong.ends_with("is not ready");
      if (world_.now() > limit + (only_unready ? failure_memory : 0s)) {
        world_.fail("the cluster does not recover: " + wrong);
      }
      world_.run_for(timings.retry_period);
      const int before =
          std::exchange(upsets, cluster_.starts() + cluster_.pauses() + cluster_.api.referee.terms());
      if (!what_is_wrong().empty() || upsets != before) well_since = world_.now();
    }
  }

  Cluster cluster_;
  World& world_ = cluster_.world;
  bool may_tamper_ = false;
};

}  // namespace

void run_chaos(std::uint64_t seed, bool proxied) { Chaos(seed, proxied).run(); }

}  // namespace leasekeeper::simulation
