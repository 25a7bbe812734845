#include "soak/cluster.h"

#include <fmt/core.h>

#include <csignal>

#include "soak/world.h"
#include "support/etcd_backup.h"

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
  const int kind = inflicted_++ % 9;
  if (kind == 8) return restore(between(random, 2s, 12s));
  const bool etcd = kind % 2 == 1;
  const bool kill = kind % 4 >= 2;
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

// client-go believes any Lease, which is a stated limit, so the API server stays away until every permit is
// over. What is tried is who runs again afterwards.
void Cluster::restore(Duration age_of_backup) {
  const std::lock_guard lock(up_);
  calm_since_ = never;
  const Time began = now();
  EtcdBackup backup(control_plane_);
  sleep_for(age_of_backup);
  control_plane_.api_server().signal(SIGSTOP);
  sleep_for(4 * timings.lease_duration);
  backup.restore();
  calm_since_ = now();
  journal_.add({restore_of_etcd, everyone, Effect::controller, {began, calm_since_}});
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
