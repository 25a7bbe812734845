#pragma once

#include "core/safety/process_permit.h"

namespace leasekeeper {

// Keeps a former leader's writes from arriving after its successor's. The relay passes a leader's writes only
// under its permit, and a Lease is released only once those under way are answered or given up. The writes of
// a process that has had no permit, or has resigned, all pass.
class WriteFence {
 public:
  // `stands_aside`: the keeper has no say in the election.
  void advance(Step& step, const ProcessPermit& permit, const ShimLink& shim, bool stands_aside);
  void on_drained(std::uint64_t drain) { drained_ = drain; }

  // The last keeper's relay may have sent writes that nobody will hear the answer to. They get until then.
  void inherit_writes(Time until) { inherited_until_ = until; }
  void wait_out_inherited_writes(Step& step) {
    if (inherited_until_ && step.due_or_wake(*inherited_until_)) inherited_until_.reset();
  }

  // No write of a leader is under way, and none can follow.
  bool quiet() const { return !leading_ && drained_ == last_drain_ && !inherited_until_; }

 private:
  WriteGate gate_;
  std::optional<Time> inherited_until_;
  bool leading_ = false;
  bool awaits_exit_ = false;  // of the last leader
  std::uint64_t last_drain_ = 0;
  std::uint64_t drained_ = 0;
};

}  // namespace leasekeeper
