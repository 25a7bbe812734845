#pragma once

#include <map>

#include "simulation/keeper.h"

namespace leasekeeper::simulation {

// A model of the relay. It is part of the keeper's process, and stops and dies with that.
class Relay {
 public:
  using Done = std::function<void(const LeaseReply& reply, bool passed_on)>;

  struct LeaseCall {
    std::string lease = "lease";
    std::optional<LeaseWrite> write;
    Duration timeout = 5s;
    bool from_elector = false;
    bool is_opaque = false;
  };

  Relay(World& world, const Clock& clock, Api& api, Line& line, Keeper& keeper)
      : world_(world), clock_(clock), api_(api), line_(line), keeper_(keeper) {}

  // The controller's requests. `done` may never be called.
  void call_lease(const LeaseCall& call, const Done& done);
  void write_as(const std::string& lease, const std::string& leader, const Task& done);
  void on_controller_gone();

  void perform(const Action& action);
  void on_keeper_death();

  bool absent = false;  // The controller calls the API server itself, as it does with no keeper.
  LeaseMemory remembered;
  int refused = 0;  // Lease calls
  int answered_locally = 0;
  int late_writes = 0;  // that arrived after they were given up

  // Of the one collection that a scenario tells of.
  bool collection_exists = true;
  bool collection_changes = true;
  std::uint64_t last_noted_call = 0;
  int ended_watches = 0;

 private:
  struct Request {
    LeaseRequest asked;
    std::optional<LeaseWrite> write;
    Done done;
  };

  void respond(const Respond& respond);
  void look(CallId id);
  void pass_on(const Request& request);
  void send(const std::string& lease, const std::optional<LeaseWrite>& write,
            const std::function<void(LeaseReply)>& done);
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
  std::map<std::string, std::uint64_t> unfenced_up_to_;  // by Lease, the last such write
  int controller_ = 0;                                   // counts its processes
  WriteGate gate_;
  std::uint64_t drained_ = 0;
  Alarm abort_alarm_{world_, clock_, [this] { give_up_writes(); }};
};

}  // namespace leasekeeper::simulation
