#pragma once

#include <atomic>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <stop_token>

#include "soak/history.h"
#include "support/control_plane.h"

namespace leasekeeper::soak {

using Random = std::mt19937_64;

Duration between(Random& random, Duration least, Duration most);

// Any thread may add to it.
class Journal {
 public:
  void add(Disturbance disturbance);
  Disturbances read() const;

 private:
  mutable std::mutex mutex_;
  Disturbances disturbances_;
};

// The control plane that all worlds share, and its faults.
class Cluster {
 public:
  static constexpr const char* machine_stall = "the machine itself stalled";

  const support::Api& api() const { return control_plane_.api(); }
  Disturbances disturbances() const { return journal_.read(); }
  Time calm_since() const { return calm_since_; }  // `never` during a fault

  // Waits for the API server, which then has no fault until the lock is dropped.
  [[nodiscard]] std::shared_lock<std::shared_mutex> keep_up() { return std::shared_lock(up_); }

  // Kills or stops etcd or the API server, or restores etcd, and returns once both work again. Only for the
  // thread that made it.
  void inflict(Random& random);

  // Until told to stop, notes each time that a busy machine holds up a read, which is no fault of a keeper's.
  void witness_stalls(const std::stop_token& stop);

 private:
  void restore(Duration age_of_backup);

  support::ControlPlane control_plane_;
  std::shared_mutex up_;
  std::atomic<Time> calm_since_ = long_ago;
  Journal journal_;
  int inflicted_ = 0;
};

}  // namespace leasekeeper::soak
