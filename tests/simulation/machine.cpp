#include "simulation/machine.h"

#include <utility>

namespace leasekeeper::simulation {

Machine::Machine(World& world, Api& api, const Settings& settings, const std::string& name)
    : name(name),
      clock(world),
      line(world, api.lease),
      keeper(world, clock, api, line, name,
             {.on_order =
                  [this](const DesiredState& order) {
                    if (connected_) send(shim.process, last_order_, [this, order] { shim.handle(order); });
                  },
              .controller_hung_for = [this] { return shim.hung_for(); },
              .on_death = [this] { on_keeper_death(); },
              .to_relay = [this](const Action& action) { relay.perform(action); }}),
      shim(world, clock, api.referee, name,
           {.on_report =
                [this](const Report& report) {
                  if (connected_)
                    send(keeper.process, last_report_, [this, report] { keeper.handle(report); });
                },
            .on_death = [this] { on_shim_death(); },
            .on_start =
                [this] {
                  if (proxied()) controller.start(this->name + "_" + std::to_string(shim.starts.size()));
                },
            .on_thaw = [this] { controller.on_thaw(); },
            .on_stop_signal = [this] { controller.on_stop_signal(); },
            .on_exit = [this] { relay.on_controller_gone(); }}),
      relay(world, clock, api, line, keeper),
      controller(world, clock, shim, relay, settings.timings),
      world_(world),
      settings_(settings) {
  keeper.revision = settings.revision;
  api.referee.identities_are_processes = proxied();
  api.referee.add(
      {name,
       [this] {
         return !shim.executing() ? std::nullopt : proxied() ? controller.protected_term() : shim.term();
       },
       [this] { return keeper.leading(); }});
  boot();
}

void Machine::terminate() {
  world_.note(name, "SIGTERM");
  if (settings_.form == Form::wrapper || !shim.alive()) {
    return keeper.process.post(0s, [this] { keeper.handle(Shutdown{}); });
  }
  shim.process.post(0s, [this] { shim.handle(Guard::Terminate{}); });
}

// A wrapper and its shim start together or not at all.
void Machine::boot() {
  if (settings_.form == Form::wrapper && (keeper.alive() || shim.alive())) return;
  if (keeper.alive() && shim.alive()) return;
  const bool remembers = relay.remembered && settings_.form == Form::sidecar;
  if (!keeper.alive()) keeper.boot(settings_, remembers ? Event(*relay.remembered) : Tick{});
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
  if (keeper.alive()) send(keeper.process, last_report_, [this] { keeper.handle(ShimLost{}); });
  world_.after(restart_delay, [this] { boot(); });
}

void Machine::send(Process& receiver, Duration& last_arrival, Task deliver) {
  last_arrival = std::max(last_arrival, world_.now() + world_.between(20us, 2ms));
  receiver.post(last_arrival - world_.now(), std::move(deliver));
}

}  // namespace leasekeeper::simulation
