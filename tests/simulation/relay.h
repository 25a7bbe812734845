#pragma once

#include <map>

#include "simulation/keeper.h"

namespace leasekeeper::simulation {

// A model of the relay. It is part of the keeper's process, and stops and dies with that.
class Relay {
 public:
  using Done = std::function<void(const LeaseReply& reply, bool passed_on)>;

  Relay(World& world, const Clock& clock, Api& api, Line& line, Keeper& keeper)
      : world_(world), clock_(clock), api_(api), line_(line), keeper_(keeper) {}

  // The controller's requests. `done` may never be called.
  void call_lease(const std::optional<LeaseWrite>& write, Duration timeout, const Done& done);
  void write_as(const std::string& leader, const Task& done);
  void on_controller_gone();

  void perform(const Action& action);
  void on_keeper_death();

  std::optional<ProtectedLease> remembered;

 private:
  struct Request {
    std::optional<LeaseWrite> write;
    Done done;
  };

  void respond(const Respond& respond);
  void drop(std::uint64_t request);
  bool admits_writes() const { return clock_.now() < gate_.admit_until; }
  void land(std::uint64_t write);
  void give_up_writes();
  void report_if_drained();

  World& world_;
  const Clock& clock_;
  Api& api_;
  Line& line_;
  Keeper& keeper_;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, Request> with_keeper_;
  std::map<std::uint64_t, Task> in_flight_;
  int controller_ = 0;  // counts its processes
  WriteGate gate_;
  std::uint64_t drained_ = 0;
  Alarm abort_alarm_{world_, clock_, [this] { give_up_writes(); }};
};

}  // namespace leasekeeper::simulation
