#pragma once

#include "field/workload.h"
#include "support/control_plane.h"
#include "support/proxy.h"
#include "support/throttle.h"

namespace leasekeeper::field {

// A control plane of its own with the programs on it, either all stock or all with a keeper. They reach it
// through one proxy, and the jobs' checks reach it directly. It belongs to the thread that made it.
class World {
 public:
  World(const Programs& programs, const std::string& binary);

  ControlPlane& control_plane() { return control_plane_; }

  // For all workloads at once. It throws what any of them throws.
  void each(const std::function<void(Workload&)>& work);

  // A round of work for every program: asked for, and then timed from `since`. Nothing means never.
  void ask();
  void begin_round() { ++round_; }
  void ask(Workload& workload) const;
  std::optional<Duration> await_job(Workload& workload, Time since, Duration limit) const;
  void settle();  // throws unless all do a round and are steady

  // These last until heal().
  void refuse();
  void stall();
  void delay_replies(Duration delay);
  void throttle();
  bool is_cut_off() const { return is_cut_off_; }
  void heal();

  void silence_open_connections();
  void use_http1_front_end(bool is_used);

 private:
  ControlPlane control_plane_;
  Proxy proxy_;
  std::optional<Process> front_end_;
  std::list<Workload> workloads_;
  std::map<Workload*, std::optional<Throttle>> throttles_;
  int round_ = 0;
  std::atomic<bool> is_cut_off_ = false;
};

// Calls `change` until it does not throw, for two minutes at most.
void insist(const std::function<void()>& change);

// How long after `since` the round's job was done.
std::optional<Duration> time_job(Job& job, int round, Time since, Duration limit);

}  // namespace leasekeeper::field
