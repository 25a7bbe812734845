#pragma once

#include "core/candidate.h"
#include "core/reporting/interruptions.h"

namespace leasekeeper {

class LeaseEvidence;

// How a replica comes to lead. Either the keeper holds an election of its own for the controller
// (own_election.h), or the controller holds its elections through the relay (proxy/proxied_leases.h).
class Leadership {
 public:
  // The rest of the replica.
  struct Parts {
    Settings& settings;
    Pressure& pressure;
    Findings& findings;
    Supervisor& supervisor;
    const ShimLink& shim;
    const Interruptions& interruptions;
  };

  explicit Leadership(const Parts& parts) : parts_(parts) {}
  Leadership(const Leadership&) = delete;
  Leadership& operator=(const Leadership&) = delete;
  virtual ~Leadership() = default;

  // Sees every event first, so `shim` still has the report before it.
  virtual void on(Step& step, const Event& event) = 0;

  // The supervisor decides between these two. The second fills in the term and the permit.
  virtual Supervisor::Situation prepare(Step& step) = 0;
  virtual void advance(Step& step, DesiredState& desired) = 0;

  virtual const std::optional<Term>& term() const = 0;  // the one that the shim is told
  virtual const std::string& identity() const = 0;
  virtual bool is_done() const = 0;                     // nothing is left to release
  virtual bool exits_on_loss() const { return false; }  // The controller would, with no keeper.

  // Adds the election to a status that has the rest, and has the last word on readiness.
  virtual void describe(Time now, Status& status) const = 0;
  virtual void add_problems(Time now, std::vector<Problem>& problems) const = 0;
  virtual std::vector<LeaseStatus> leases(Time /*now*/) const { return {}; }

  // What the controller's own calls show of each Lease that this step has looked at.
  using LeaseVisitor = std::function<void(const LeaseName&, const LeaseEvidence&, bool is_kept)>;
  virtual void for_each_lease(const LeaseVisitor& /*visit*/) const {}

 protected:
  // The holder's report for a write in `term`, or with no term for a release.
  Annotations report(const Step& step, const std::optional<LeaseRecord>& base,
                     std::optional<std::int32_t> term, const std::string& identity) const;

  const Parts parts_;
};

}  // namespace leasekeeper
