#pragma once

#include <array>
#include <map>
#include <set>

#include "core/proxy/call_queue.h"
#include "core/proxy/proxied_lease.h"
#include "core/reporting/observer.h"

namespace leasekeeper {

// A proxied controller's Leases, what they add up to, and which of them a step looks at. Those are the main
// one, the one that the event is about, and any whose time has come, so a step costs the same however many
// there are. It looks at all when something that they have in common has changed, and otherwise once a second
// at most.
class LeaseTable {
  // What one Lease adds to the Totals.
  struct Share {
    std::optional<KeptLeases::Lease> kept;
    bool has_tenure = false;
    bool holds_by_itself = false;
    bool asks_for_pause = false;
    bool in_outage = false;

    bool operator==(const Share&) const = default;
  };

 public:
  static constexpr std::size_t most_leases = 1024;  // calls on any more pass unseen

  // What the LeaseMemory last said of a Lease. It is stored again when any of this changes.
  struct Remembered {
    bool kept = false;
    bool followed = false;
    LossRecord on_loss;
    bool held_under_permit = false;
    bool held_as_stranger = false;

    bool operator==(const Remembered&) const = default;
  };

  class Entry {
   public:
    Entry(const LeaseName& name, Surroundings& around) : lease(name, around) {}

    ProxiedLease lease;  // It is changed only in a visit().
    Remembered remembered;
    std::optional<KeepingReason> announced;
    Time announce_again_at = long_ago;
    Observer observer;

   private:
    friend LeaseTable;
    Share share_;
    Time wake_ = never;
    bool is_listed_ = false;
    bool is_in_line_ = false;
  };

  struct ByName {
    bool operator()(const Entry* one, const Entry* other) const {
      return one->lease.name() < other->lease.name();
    }
  };

  struct Totals {
    KeptLeases kept;
    std::set<Entry*, ByName> held_by_itself;
    std::set<Entry*, ByName> troubled;  // as of its last step
    int held = 0;                       // kept, or with a tenure
    int tenures = 0;
    int asking_for_pause = 0;
    int in_outage = 0;
  };

  using Visitor = std::function<void(Entry&)>;

  explicit LeaseTable(Surroundings& around) : around_(around) {}

  Entry* find(const LeaseName& name);
  Entry* find_or_add(Time now, const LeaseName& name);  // null if there are too many
  Entry* on_answer(Time now, const Answer& answer);     // These two give the one that made the call.
  Entry* on_event(Time now, const WatchEvent& event);

  // A Lease that is visited is listed for the rest of the step.
  void visit(Step& step, Entry& entry, const Visitor& visitor);
  void visit_listed(Step& step, const Visitor& visitor);
  void visit_all(Step& step, const Visitor& visitor);

  // In this order, in every step, as in ProxiedLease. update() also chooses the main Lease.
  ProxiedLease::Fate update(Step& step);
  void elect(Step& step);
  void respond(Step& step);
  void finish(Step& step);

  // The one that metrics, Events and the top of /status are about. It is null until there is any.
  const ProxiedLease* main() const { return main_ != nullptr ? &main_->lease : nullptr; }
  const std::map<LeaseName, Entry>& all() const { return all_; }
  const std::vector<Entry*>& listed() const { return listed_; }
  const Totals& totals() const { return totals_; }

 private:
  struct Common {
    std::uint64_t process = 0;
    ControllerState state = ControllerState::absent;
    Time paused_since;
    PressureLevel pressure = PressureLevel::healthy;
    const Entry* main = nullptr;
    int main_rank = 0;
    std::array<bool, 15> facts{};

    bool operator==(const Common&) const = default;
  };

  struct ByWake {
    bool operator()(const Entry* one, const Entry* other) const {
      return one->wake_ != other->wake_ ? one->wake_ < other->wake_ : ByName()(one, other);
    }
  };

  bool has_common_changed(Time now);
  void list(Entry& entry);
  void list_all_on_change(Time now);
  bool is_queued(const Entry& entry) const;
  void note_calls(Step& step, Entry& entry, std::size_t first_action);
  void recount(Entry& entry);

  Surroundings& around_;
  std::map<LeaseName, Entry> all_;
  Entry* main_ = nullptr;
  Totals totals_;

  std::vector<Entry*> listed_;
  bool is_updated_ = false;  // in this step
  std::set<Entry*, ByWake> sleeping_;
  Common common_;
  Time list_all_at_ = long_ago;

  std::map<CallId, Entry*> callers_;
  CallQueue queue_;
  std::multimap<Time, Entry*> line_;  // for room in that, by their last calls
};

}  // namespace leasekeeper
