#pragma once

#include <map>

#include "core/leadership.h"
#include "core/proxy/braking.h"
#include "core/proxy/dead_connections.h"
#include "core/proxy/proxied_lease.h"
#include "core/proxy/rewinds.h"
#include "core/proxy/shim_search.h"
#include "core/proxy/start_hold.h"
#include "core/reporting/observer.h"
#include "core/safety/write_fence.h"

namespace leasekeeper {

// Proxy mode: every Lease that the controller calls on, and the one permit over those that are kept.
class ProxiedLeases final : public Leadership {
 public:
  static constexpr std::size_t most_leases = 1024;  // calls on any more pass unseen

  ProxiedLeases(const Parts& parts, const Step& step);

  void on(Step& step, const Event& event) override;
  Supervisor::Situation prepare(Step& step) override;
  void advance(Step& step, DesiredState& desired) override;

  const std::optional<Term>& term() const override { return permit_.term(); }
  bool is_done() const override;
  bool exits_on_loss() const override {
    return main_ != nullptr && (main_->evidence().has_elector() || main_->evidence().habit().exits());
  }
  void for_each_lease(const LeaseVisitor& visit) const override {
    for (const auto& [name, entry] : leases_)
      visit(name, entry.lease.evidence(), entry.lease.state() == State::kept);
  }

  // In reporting/proxy_status.cpp.
  const std::string& identity() const override;
  void describe(Time now, Status& status) const override;
  void add_problems(Time now, std::vector<Problem>& problems) const override;
  std::vector<LeaseStatus> leases(Time now) const override;

 private:
  using State = ProxiedLease::State;

  // What the LeaseMemory last said of a Lease. It is stored again when any of this changes.
  struct Remembered {
    bool kept = false;
    bool followed = false;
    LossRecord on_loss;
    bool held_under_permit = false;
    bool held_as_stranger = false;

    bool operator==(const Remembered&) const = default;
  };

  struct Entry {
    Entry(const LeaseName& name, Surroundings& around) : lease(name, around) {}

    ProxiedLease lease;
    Remembered remembered;
    std::optional<KeepingReason> announced;
    Time announce_again_at = long_ago;
    Observer observer;
  };

  void on(Step& step, const LeaseRequest& request);
  void on(Step& step, const LeaseRequestGone& gone);
  void on(Step& step, const LeaseResult& result);
  void on(Step& step, const RelayTraffic& traffic);
  void on(Step& step, const StrangersWrite& write);
  void on(Step& step, const RelayNotes& notes);
  void on(Step& step, const CollectionSeen& seen);
  void on(Step&, const WritesDrained& drained) { fence_.on_drained(drained.drain); }
  void on(Step& step, const Answer& answer);
  void on(Step& step, const WatchEvent& event);
  void on(Step& step, const LeaseMemory& memory);
  void on(Step& step, const Report& report);
  void on(Step& step, const ShimLost&);
  void on(Step&, const auto& /*for_the_replica_alone*/) {}

  ProxiedLease* find_or_add(Time now, const LeaseName& name);
  void for_each(Step& step, const auto& visit);
  void on_rewind();
  void update_leases(Step& step);
  void end_permit(ProcessPermit::End ending);
  void abandon(Step& step, const char* why);
  void choose_main(Step& step);
  std::vector<ProcessPermit::KeptLease> kept_leases() const;
  bool withholds_resume(Step& step, bool wants_pause);
  std::optional<Braking::Renewals> main_renewals(Step& step) const;
  void remember(Step& step);

  // In reporting/proxy_status.cpp.
  Annotations annotate(const Step& step, const ProxiedLease& lease, const std::optional<LeaseRecord>& base,
                       std::optional<std::int32_t> term) const;
  void announce(Step& step, Entry& entry);
  std::string why_unprotected() const;
  std::string_view holder(Time now) const;

  ProcessPermit permit_;
  WriteFence fence_;
  Surroundings around_;
  std::map<LeaseName, Entry> leases_;
  const ProxiedLease* main_ = nullptr;  // the one that metrics, Events and the top of /status are about
  ShimSearch shim_search_{parts_.settings, parts_.shim};
  DeadConnections dead_connections_{parts_.settings};
  Rewinds rewinds_{parts_.settings, parts_.pressure};
  StartHold start_hold_{parts_.settings, parts_.pressure};
  Braking braking_{parts_.settings};

  std::optional<LeaseMemory>
      inherited_;  // a term of the last keeper's, until the shim has said if it still has it
  std::optional<Term> remembered_term_;
  Time could_resume_since_ = never;
  Time called_at_ = long_ago;
  Time running_since_ = never;
  int announced_ = 0;  // Leases
};

}  // namespace leasekeeper
