#include "soak/cluster.h"

#include <fmt/core.h>

#include <csignal>

namespace leasekeeper::soak {

using namespace support;

// The standard's distributions differ between libraries, and a seed must mean the same everywhere.
Duration between(Random& random, Duration least, Duration most) {
  return least + 1ms * static_cast<int>(random() % ((most - least) / 1ms + 1));
}

void Journal::add(Disturbance disturbance) {
  const std::lock_guard lock(mutex_);
  disturbances_.push_back(std::move(disturbance));
}

Disturbances Journal::read() const {
  const std::lock_guard lock(mutex_);
  return disturbances_;
}

void Cluster::inflict(Random& random) {
  const bool etcd = inflicted_ % 2 == 1;
  const bool kill = inflicted_++ % 4 >= 2;
  const Duration length = between(random, 500ms, kill ? 4s : 9s);

  const std::lock_guard lock(up_);
  calm_since_ = never;
  const Time began = now();
  Process& server = etcd ? control_plane_.etcd() : control_plane_.api_server();
  server.signal(kill ? SIGKILL : SIGSTOP);
  sleep_for(length);
  if (!kill) {
    server.signal(SIGCONT);
  } else if (etcd) {
    control_plane_.start_etcd();
  } else {
    control_plane_.start_api_server();
  }
  control_plane_.wait_until_ready();
  calm_since_ = now();
  journal_.add({fmt::format("{} {}", etcd ? "etcd" : "API server", kill ? "killed" : "stopped"),
                everyone,
                Effect::renewals,
                {began, calm_since_}});
}

void Cluster::witness_stalls(const std::stop_token& stop) {
  constexpr Duration interval = 200ms;
  constexpr Duration stall = 750ms;
  for (; !stop.stop_requested(); sleep_for(1ms)) {
    const auto up = keep_up();
    const Time began = now();
    fetch(api().request("GET", "/api/v1/namespaces/default"));
    sleep_for(interval);
    if (now() - began > interval + stall)
      journal_.add({machine_stall, everyone, Effect::controller, {began, now()}});
  }
}

}  // namespace leasekeeper::soak
