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
  gate.gone_at = find_gone_at(step.now, shim);
  awaits_exit_ &= gate.drain != 0;
  if (std::exchange(gate_, gate) != gate) step.actions.emplace_back(gate);
}

// The next process may be calling already, and must keep its connections.
Time WriteFence::find_gone_at(Time now, const ShimLink& shim) {
  const auto& report = shim.report();
  const bool has_gone = leading_ || report.state == ControllerState::stopped || shim.stopped();
  if (!has_gone || !std::exchange(awaits_exit_, false)) return gate_.gone_at;
  return report.alive() ? report.started_at : now;
}

}  // namespace leasekeeper
