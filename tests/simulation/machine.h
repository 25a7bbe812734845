#pragma once

#include "simulation/proxied_controller.h"

namespace leasekeeper::simulation {

// One replica: a keeper, a shim, the socket between them, and the kubelet that starts them again.
class Machine {
 public:
  Machine(World& world, Api& api, const Settings& settings, const std::string& name);

  void terminate();  // as when its pod is deleted
  bool works() const { return shim.works() && (!proxied() || controller.leads()); }

  const std::string name;
  const Clock clock;
  Line line;
  Keeper keeper;
  Shim shim;
  Relay relay;  // these two are used in proxy mode
  ProxiedController controller;
  Duration restart_delay = 1s;

 private:
  bool proxied() const { return settings_.policy().answers_election; }
  void boot();
  void on_keeper_death();
  void on_shim_death();
  void send(Process& receiver, Duration& last_arrival, Task deliver);

  World& world_;
  const Settings& settings_;
  bool connected_ = false;
  int connection_ = 0;
  Duration last_order_{};
  Duration last_report_{};
};

}  // namespace leasekeeper::simulation
