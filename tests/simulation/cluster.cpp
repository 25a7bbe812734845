#include "simulation/cluster.h"

namespace leasekeeper::simulation {

Cluster::Cluster(std::uint64_t seed, Settings settings) : settings(std::move(settings)), world(seed) {}

Machine& Cluster::add_machine() {
  return machines.emplace_back(world, api, settings, "m" + std::to_string(machines.size()));
}

Machine& Cluster::start(int count) {
  auto& first = add_machine();
  if (!world.run_until([&] { return first.shim.executing() && first.keeper.leading(); }, 5s)) {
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

int Cluster::working() const {
  int count = client_go && client_go->leads() ? 1 : 0;
  for (const auto& machine : machines) count += machine.shim.works() ? 1 : 0;
  return count;
}

int Cluster::starts() const {
  int count = 0;
  for (const auto& machine : machines) count += static_cast<int>(machine.shim.starts.size());
  return count;
}

int Cluster::pauses() const {
  int count = 0;
  for (const auto& machine : machines) count += machine.shim.pauses;
  return count;
}

}  // namespace leasekeeper::simulation
