#pragma once

#include "core/safety/election.h"

namespace leasekeeper {

// Keeps a former leader's writes from arriving after its successor's. The relay passes a leader's writes only
// under its permit, and the Lease is released only once those under way are answered or given up. A standby's
// writes pass: it records Events and rotates certificates.
class WriteFence {
 public:
  explicit WriteFence(const Timings& timings) : timings_(timings) {}

  // `stands_by`: the process that runs is known not to lead on our word.
  void advance(Step& step, const Election& election, const ShimLink& shim, bool stands_by);
  void on_drained(std::uint64_t drain) { drained_ = drain; }

  // No write of a leader is under way, and none can follow.
  bool quiet() const { return !leading_ && drained_ == last_drain_; }

 private:
  const Timings& timings_;
  WriteGate gate_;
  bool leading_ = false;
  std::uint64_t last_drain_ = 0;
  std::uint64_t drained_ = 0;
};

}  // namespace leasekeeper
