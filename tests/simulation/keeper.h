#pragma once

#include <map>
#include <optional>

#include "core/replica.h"
#include "simulation/line.h"
#include "simulation/referee.h"

namespace leasekeeper::simulation {

// A Lease, and who may work under it.
struct Contest {
  Contest(World& world, std::string name) : lease(world, std::move(name)), referee(world, lease) {}

  Server lease;
  Referee referee;
};

// What every machine reaches through its line.
struct Api : Contest {
  explicit Api(World& world)
      : Contest(world, "lease"), turn(world, "turn"), own_lease(world, "own"), world_(world) {}

  // A proxied controller may use more than the one that is named "lease".
  Contest& named(const std::string& name) {
    return name.empty() || name == "lease" ? *this : others.try_emplace(name, world_, name).first->second;
  }

  std::function<bool()> admission_hangs = [] { return false; };  // for the keepers' writes
  Server turn;
  Server own_lease;
  std::map<std::string, Contest> others;

 private:
  World& world_;
};

// Times in a simulated Lease are true milliseconds, then digits that make the text unique. They sort.
Calendar make_calendar(World& world, const Clock& clock);

// The real Replica, with its calls carried over a simulated line.
class Keeper {
 public:
  struct Listener {
    std::function<void(const DesiredState&)> on_order;
    std::function<std::optional<Duration>()> controller_hung_for;  // none while it cannot answer
    Task on_death;
    std::function<void(const Action&)> to_relay;
  };

  Keeper(World& world, const Clock& clock, Api& api, Line& line, std::string name, Listener listener);

  void boot(Settings settings, const Event& first);
  void kill();
  void handle(const Event& event);

  bool alive() const { return replica_.has_value(); }
  int life() const { return life_; }
  Status status() const { return replica_ ? replica_->status(clock_.now()) : Status{}; }
  std::vector<LeaseStatus> leases() const { return replica_->leases(clock_.now()); }
  std::optional<Term> leading() const;
  int count(Decision::Kind kind) const;
  std::size_t connections() const { return under_way_.size(); }  // that are in use

  Process process;
  std::string revision;  // for its next boot
  int evictions = 0;
  int lease_writes = 0;
  int calls = 0;
  // On its controller's metrics page.
  std::function<std::vector<ControllerMetrics::WorkQueue>()> busy_queues = [] {
    return std::vector<ControllerMetrics::WorkQueue>();
  };

 private:
  void perform(const Call& call);
  void perform(const Watch& watch);
  void perform(const Probe& probe);
  void perform(const Cancel& cancel) { forget(cancel.id); }
  void perform(const DesiredState& order) const { listener_.on_order(order); }
  void perform(const Decision& decision);
  void perform(const Evict&) { ++evictions; }
  void perform(const Exit&);
  void perform(const auto& for_relay) const { listener_.to_relay(for_relay); }

  void tick_early();
  void ask_controller(const Probe& probe);
  std::function<LeaseReply()> service(const Call& call);
  std::function<void(LeaseReply)> expect_answer(CallId id, Duration timeout, Outcome at_timeout);
  bool forget(CallId id);
  void see(const LeaseRecord& record);

  World& world_;
  const Clock& clock_;
  Api& api_;
  Line& line_;
  std::string name_;
  Listener listener_;
  Alarm alarm_;
  Alarm early_alarm_;
  std::optional<Replica> replica_;
  int life_ = 0;
  std::map<CallId, std::shared_ptr<Line::Stream>> under_way_;
  std::vector<Term> seen_;
  std::map<Decision::Kind, int> decisions_;
};

}  // namespace leasekeeper::simulation
