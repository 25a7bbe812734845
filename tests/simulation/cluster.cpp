#include "simulation/cluster.h"

#include <numeric>

namespace leasekeeper::simulation {

Cluster::Cluster(std::uint64_t seed, Settings settings) : settings(std::move(settings)), world(seed) {}

Machine& Cluster::add_machine() {
  return machines.emplace_back(world, api, settings, "m" + std::to_string(machines.size()), program,
                               has_keepers);
}

Machine& Cluster::start(int count) {
  auto& first = add_machine();
  if (!world.run_until(
          [&] { return first.shim.executing() && (first.keeper.leading() || first.controller.leads()); },
          5s)) {
    world.fail("a lone replica does not start its controller");
  }
  while (static_cast<int>(machines.size()) < count) add_machine();
  world.run_for(2s + world.between(0s, 2 * settings.timings.lease_duration));
  return first;
}

void Cluster::set_weather(const Weather& weather) {
  for (auto& machine : machines) machine.line.set(weather);
  if (client_go) client_go->line.set(weather);
}

void Cluster::endure(const Weather& weather, Duration duration) {
  set_weather(weather);
  world.run_for(duration);
  set_weather({});
}

void Cluster::annotate(const char* key, const std::string& value) {
  api.lease.edit([&](LeaseRecord& record) { record.annotations[key] = value; });
}

int Cluster::sum(int (*count)(const Machine&)) const {
  return std::transform_reduce(machines.begin(), machines.end(), 0, std::plus(), count);
}

int Cluster::working() const {
  return sum([](const Machine& machine) { return machine.works() ? 1 : 0; }) +
         (client_go && client_go->leads() ? 1 : 0);
}

int Cluster::starts() const {
  return sum([](const Machine& machine) { return static_cast<int>(machine.shim.starts.size()); });
}

int Cluster::pauses() const {
  return sum([](const Machine& machine) { return machine.shim.pauses; });
}

int Cluster::writes() const {
  return sum([](const Machine& machine) { return machine.line.writes(); });
}

}  // namespace leasekeeper::simulation
