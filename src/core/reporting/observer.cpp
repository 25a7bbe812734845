#include "core/reporting/observer.h"

namespace leasekeeper {

void Observer::end_outage(Step& step) {
  if (step.now > pause_at_ && failing_) {
    const auto pause = std::chrono::ceil<std::chrono::seconds>(step.now - pause_at_);
    step.decide(Decision::Kind::observed,
                "would have paused for " + format_duration(pause) +
                    (exited_at_ != never ? "; the controller exited instead" : "; the controller ran on"));
  }
  *this = {};
}

void Observer::on_result(Step& step, const LeaseResult& result, const ProxiedLease& lease) {
  failing_ |= result.outcome == Outcome::failed;
  if (result.outcome == Outcome::failed) return;
  end_outage(step);
  const auto& evidence = lease.evidence();
  const bool would_be_kept = evidence.holds() && lease.has_earned_keeping();
  pause_at_ = would_be_kept ? evidence.tenure()->renewed_at + lease.timings().renew_deadline : never;
}

void Observer::advance(Step& step, const Report& report, const ProxiedLease& lease, Time last_answer) {
  const auto& tenure = lease.evidence().tenure();
  failing_ |= tenure && tenure->trying_since < pause_at_ && step.due_or_wake(pause_at_);
  if (last_answer > exited_at_) end_outage(step);
  if (pause_at_ == never || exited_at_ != never || report.state != ControllerState::stopped) return;
  if (!failing_) return end_outage(step);
  exited_at_ = step.now;
  step.decide(Decision::Kind::observed,
              "would have paused the controller through this outage; it exited instead");
}

}  // namespace leasekeeper
