#include "core/reporting/observer.h"

#include <utility>

namespace leasekeeper {

void Observer::on_result(Step& step, const LeaseResult& result, const ProxiedLease& lease) {
  if (result.outcome == Outcome::failed) {
    failing_ = true;
    return;
  }
  if (step.now > pause_at_ && failing_) {
    step.decide(Decision::Kind::observed,
                "would have paused for " +
                    format_duration(std::chrono::ceil<std::chrono::seconds>(step.now - pause_at_)) +
                    (exited_ ? "; the controller exited instead" : "; the controller ran on"));
  }
  failing_ = exited_ = false;
  const auto& evidence = lease.evidence();
  const bool would_be_kept = evidence.holds() && lease.has_earned_keeping();
  pause_at_ = would_be_kept ? evidence.tenure()->renewed_at + lease.timings().renew_deadline : never;
}

void Observer::advance(Step& step, const Report& report, const ProxiedLease& lease) {
  const auto& tenure = lease.evidence().tenure();
  failing_ |= tenure && tenure->trying_since < pause_at_ && step.due_or_wake(pause_at_);
  if (!std::exchange(was_alive_, report.alive()) || report.alive() || pause_at_ == never) return;
  if (!failing_) pause_at_ = never;
  if (failing_ && !std::exchange(exited_, true))
    step.decide(Decision::Kind::observed,
                "would have paused the controller through this outage; it exited instead");
}

}  // namespace leasekeeper
