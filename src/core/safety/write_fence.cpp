#include "core/safety/write_fence.h"

#include <utility>

namespace leasekeeper {

void WriteFence::advance(Step& step, const Election& election, const ShimLink& shim, bool stands_by) {
  const bool was_leading = std::exchange(leading_, election.term().has_value());
  WriteGate gate = gate_;
  if (leading_) {
    gate = {election.deadline(), election.deadline() + timings_.grace()};
  } else if (was_leading) {
    // Before a release nobody else leads, so there is time to wait for answers. After a loss there is none.
    gate = {long_ago, election.releasing() ? gate_.abort_at : step.now, ++last_drain_};
  } else if (quiet() && (stands_by || shim.stopped())) {
    gate = {.admit_until = never, .same_process = stands_by};
  }
  if (std::exchange(gate_, gate) != gate) step.actions.emplace_back(gate);
}

}  // namespace leasekeeper
