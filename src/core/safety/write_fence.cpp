#include "core/safety/write_fence.h"

#include <utility>

namespace leasekeeper {

void WriteFence::advance(Step& step, const ProcessPermit& permit, const ShimLink& shim, bool stands_aside) {
  using End = ProcessPermit::End;
  const bool was_leading = std::exchange(leading_, permit.term().has_value());
  const bool runs_on = stands_aside || permit.ending() == End::none || permit.ending() == End::resigned;
  WriteGate gate = gate_;
  if (leading_) {
    gate = {permit.bounds().until, permit.bounds().backstop_at};
  } else if (was_leading) {
    // Before a release nobody else leads, so there is time to wait for answers. After a loss there is none.
    gate = {long_ago, permit.ending() == End::lost ? step.now : gate_.abort_at, ++last_drain_};
    // What it writes after it has resigned is no leader's work.
    if (permit.ending() == End::resigned) gate.admit_until = never;
    awaits_exit_ = permit.ending() != End::resigned;
  } else if ((gate_.admit_until != never || gate_.drain != 0) && quiet() && (runs_on || shim.stopped())) {
    gate = {.admit_until = never};
  }
  // Not when the drain ends, since the next process may be calling by then. That one starts after this step.
  const bool has_gone = !shim.report().alive() && (shim.connected() || shim.stopped());
  gate.gone_at = awaits_exit_ && has_gone ? step.now : gate_.gone_at;
  awaits_exit_ &= !has_gone && gate.drain != 0;
  if (std::exchange(gate_, gate) != gate) step.actions.emplace_back(gate);
}

}  // namespace leasekeeper
