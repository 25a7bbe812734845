#pragma once

#include <deque>

#include "simulation/proxied_controller.h"

namespace leasekeeper::simulation {

// One replica: a keeper, a shim, the socket between them, and the kubelet that starts them again.
class Machine {
 public:
  Machine(World& world, Api& api, const Settings& settings, const std::string& name,
          const std::vector<Elector>& program, bool has_keeper);

  void terminate();  // as when its pod is deleted
  bool works() const { return shim.works() && (!proxied() || controller.leads()); }

  const std::string name;
  const Clock clock;
  Line line;
  Keeper keeper;
  Shim shim;
  Relay relay;  // these three are used in proxy mode
  std::deque<ProxiedController> electors;
  ProxiedController& controller;  // the first of them
  Duration restart_delay = 1s;
  std::string program = "v1";  // as its shim reports it

 private:
  bool proxied() const { return settings_.policy().has_relay; }
  ProxiedController& add_electors(World& world, const Timings& timings, const std::vector<Elector>& program);
  void boot();
  void on_keeper_death();
  void on_shim_death();
  void send(Process& receiver, Duration& last_arrival, Task deliver);

  World& world_;
  const Settings& settings_;
  Report last_heard_;
  bool connected_ = false;
  int connection_ = 0;
  Duration last_order_{};
  Duration last_report_{};
};

}  // namespace leasekeeper::simulation
