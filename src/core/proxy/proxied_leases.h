#pragma once

#include "core/leadership.h"
#include "core/proxy/braking.h"
#include "core/proxy/dead_connections.h"
#include "core/proxy/lease_table.h"
#include "core/proxy/rewinds.h"
#include "core/proxy/shim_search.h"
#include "core/proxy/start_hold.h"
#include "core/safety/write_fence.h"

namespace leasekeeper {

// Proxy mode: every Lease that the controller calls on, and the one permit over those that are kept.
class ProxiedLeases final : public Leadership {
 public:
  ProxiedLeases(const Parts& parts, const Step& step);

  void on(Step& step, const Event& event) override;
  Supervisor::Situation prepare(Step& step) override;
  void advance(Step& step, DesiredState& desired) override;

  const std::optional<Term>& term() const override { return permit_.term(); }
  bool is_done() const override;
  bool exits_on_loss() const override {
    return main() != nullptr && (main()->evidence().has_elector() || main()->evidence().habit().exits());
  }
  void for_each_lease(const LeaseVisitor& visit) const override {
    for (const auto* entry : leases_.listed())
      visit(entry->lease.name(), entry->lease.evidence(), entry->lease.state() == State::kept);
  }

  // In reporting/proxy_status.cpp.
  const std::string& identity() const override;
  void describe(Time now, Status& status) const override;
  void add_problems(Time now, std::vector<Problem>& problems) const override;
  std::vector<LeaseStatus> leases(Time now) const override;

 private:
  using State = ProxiedLease::State;
  using Entry = LeaseTable::Entry;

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

  const ProxiedLease* main() const { return leases_.main(); }
  void on_rewind(Step& step);
  void update_leases(Step& step);
  void end_permit(Step& step, ProcessPermit::End ending);
  void abandon(Step& step, const char* why);
  void follow_main(Step& step);
  bool is_between_rounds(Step& step) const;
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
  LeaseTable leases_{around_};
  ShimSearch shim_search_{parts_.settings, parts_.shim};
  DeadConnections dead_connections_{parts_.settings};
  Rewinds rewinds_{parts_.settings, parts_.pressure};
  StartHold start_hold_{parts_.settings, parts_.pressure};
  Braking braking_{parts_.settings};

  std::optional<LeaseMemory>
      inherited_;  // a term of the last keeper's, until the shim has said if it still has it
  std::optional<Term> remembered_term_;
  bool pause_awaits_gap_ = false;  // between the electors' rounds
  Time could_resume_since_ = never;
  Time called_at_ = long_ago;
  Time running_since_ = never;
  int announced_ = 0;  // Leases
};

}  // namespace leasekeeper
