#pragma once

#include <deque>

#include "simulation/client_go.h"
#include "simulation/machine.h"

namespace leasekeeper::simulation {

// Replicas of one controller around one API server.
class Cluster {
 public:
  // The machines read `settings` whenever they start a keeper.
  explicit Cluster(std::uint64_t seed, Settings settings = {.form = Form::sidecar});

  Machine& add_machine();
  ClientGo& add_client_go() { return client_go.emplace(world, api, settings.timings); }

  // Adds machines, waits until the first works, and lets the others settle as standbys.
  Machine& start(int count);

  void set_weather(const Weather& weather);  // for everybody
  void endure(const Weather& weather, Duration duration);
  void annotate(const char* key, const std::string& value);

  int working() const;  // controllers, client-go's too
  int starts() const;
  int pauses() const;
  int writes() const;

  Settings settings;
  std::vector<Elector> program{{}};  // in proxy mode, of the machines that are added
  bool has_keepers = true;
  World world;
  Api api{world};
  std::deque<Machine> machines;
  std::optional<ClientGo> client_go;

 private:
  int sum(int (*count)(const Machine&)) const;
};

}  // namespace leasekeeper::simulation
