#include "simulation/machine.h"

#include <utility>

namespace leasekeeper::simulation {

Machine::Machine(World& world, Api& api, const Settings& settings, const std::string& name,
                 const std::vector<Elector>& program, bool has_keeper)
    : name(name),
      clock(world),
      line(world),
      keeper(world, clock, api, line, name,
             {.on_order =
                  [this](const DesiredState& order) {
                    if (connected_) send(shim.process, last_order_, [this, order] { shim.handle(order); });
                  },
              .controller_hung_for = [this] { return shim.hung_for(); },
              .on_death = [this] { on_keeper_death(); },
              .to_relay = [this](const Action& action) { relay.perform(action); }}),
      shim(world, clock,
           [&api] {
             api.referee.check();
             for (const auto& [lease, contest] : api.others) contest.referee.check();
           },
           name,
           {.on_report =
                [this](Report report) {
                  report.program = this->program;
                  if (connected_)
                    send(keeper.process, last_report_,
                         [this, report] { keeper.handle(last_heard_ = report); });
                },
            .on_death = [this] { on_shim_death(); },
            .on_start =
                [this] {
                  if (!proxied()) return;
                  const auto identity = this->name + "_" + std::to_string(shim.starts.size());
                  for (auto& one : electors)
                    one.start(one.kind.is_heartbeat || one.kind.keeps_name ? this->name : identity);
                },
            .on_thaw =
                [this] {
                  for (auto& one : electors) one.on_thaw();
                },
            .on_stop_signal =
                [this] {
                  for (auto& one : electors) one.on_stop_signal();
                },
            .on_exit = [this] { relay.on_controller_gone(); }}),
      relay(world, clock, api, line, keeper),
      controller(add_electors(world, settings.timings, program)),
      world_(world),
      settings_(settings) {
  keeper.revision = settings.revision;
  relay.absent = !has_keeper;
  shim.hooked = settings.form == Form::hook;
  if (!proxied()) {
    api.referee.add({name, [this] { return shim.executing() ? shim.term() : std::nullopt; },
                     [this] { return keeper.leading(); }});
  }
  for (const auto& one : electors) {
    if (!proxied()) break;
    auto& referee = api.named(one.kind.lease).referee;
    referee.identities_are_processes = true;
    // With several Leases, the keeper's term is that of any one.
    referee.add({name, [this, &one] { return shim.executing() ? one.protected_term() : std::nullopt; },
                 [this] { return electors.size() == 1 ? keeper.leading() : std::nullopt; }});
  }
  boot();
}

ProxiedController& Machine::add_electors(World& world, const Timings& timings,
                                         const std::vector<Elector>& program) {
  for (auto kind : program) {
    if (kind.is_heartbeat) kind.lease += "-" + name;
    electors.emplace_back(world, clock, shim, relay, timings, std::move(kind));
  }
  return electors.front();
}

void Machine::terminate() {
  world_.note(name, "SIGTERM");
  if (shim.hooked && shim.executing()) return shim.send_stop_signal();
  if (settings_.form == Form::wrapper || !shim.alive()) {
    return keeper.process.post(0s, [this] { keeper.handle(Shutdown{}); });
  }
  shim.process.post(0s, [this] { shim.handle(Guard::Terminate{}); });
}

// A wrapper and its shim start together or not at all.
void Machine::boot() {
  if (settings_.form == Form::wrapper && (keeper.alive() || shim.alive())) return;
  if (keeper.alive() && shim.alive()) return;
  if (!keeper.alive()) {
    last_heard_ = {};
    keeper.boot(settings_, settings_.form != Form::wrapper ? Event(relay.remembered) : Tick{});
  }
  // A hook runs once for each container.
  if (!shim.alive() && !shim.container_is_empty()) return;
  if (!shim.alive()) shim.boot();

  // As with a socket, each takes the new connection only after all that came over the last one.
  send(keeper.process, last_report_, [this, connection = ++connection_] {
    send(shim.process, last_order_, [this, connection] {
      if (connection != connection_) return;
      connected_ = true;
      shim.on_connected(settings_.guard);
    });
  });
}

void Machine::on_keeper_death() {
  relay.on_keeper_death();
  connected_ = false;
  ++connection_;
  if (shim.alive()) {
    send(shim.process, last_order_, [this] {
      shim.on_disconnected();
      if (settings_.form == Form::wrapper) shim.handle(Guard::Terminate{});
    });
  }
  world_.after(restart_delay, [this] { boot(); });
}

void Machine::on_shim_death() {
  connected_ = false;
  ++connection_;
  if (keeper.alive()) {
    send(keeper.process, last_report_, [this, is_empty = shim.hooked && shim.container_is_empty()] {
      // In the hook form the keeper sees for itself that the container is empty.
      const Report last = std::exchange(last_heard_, {});
      if (is_empty && last.state != ControllerState::absent && !last.is_last()) {
        keeper.handle(Report{.sequence = last.sequence,
                             .state = ControllerState::stopped,
                             .process = last.process,
                             .ending = last.state == ControllerState::stopping ? last.ending : Ending::exited,
                             .exit_status = unknown_status,
                             .quitting = unknown_status});
      }
      keeper.handle(ShimLost{});
    });
  }
  world_.after(restart_delay, [this] { boot(); });
}

void Machine::send(Process& receiver, Duration& last_arrival, Task deliver) {
  last_arrival = std::max(last_arrival, world_.now() + world_.between(20us, 2ms));
  receiver.post(last_arrival - world_.now(), std::move(deliver));
}

}  // namespace leasekeeper::simulation
