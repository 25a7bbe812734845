#include "core/safety/shim_link.h"

#include "core/invariant.h"

namespace leasekeeper {

void ShimLink::on_report(const Report& report) {
  report_ = report;
  while (!unconfirmed_.empty() && unconfirmed_.front().sequence <= report.sequence) unconfirmed_.pop_front();
}

void ShimLink::on_lost() {
  stopped_when_lost_ = stopped();
  if (connected()) left_a_leader_ = report_.may_lead() && !report_.is_last();
  report_ = {};
  unconfirmed_.clear();
  last_sent_ = long_ago;
}

void ShimLink::send(Step& step, DesiredState desired) {
  invariant(desired.term || desired.permit == Permit{}, "a permit comes with a term");
  if (!connected()) return;
  desired.sequence = last_desired_.sequence;
  if (desired != last_desired_ || (unconfirmed_.empty() && step.due_or_wake(last_sent_ + heartbeat()))) {
    ++desired.sequence;
    last_desired_ = desired;
    last_sent_ = step.now;
    unconfirmed_.push_back({desired.sequence, step.now, desired.permit.until, desired.term.has_value()});
    step.actions.emplace_back(std::move(desired));
  }
  // When it stops counting as responsive.
  if (!unconfirmed_.empty()) step.wake_at(unconfirmed_.front().sent + timings_.retry_period);
}

ShimLink::Confirmed ShimLink::confirmed(Time now) const {
  Confirmed confirmed{.responsive = connected() && (unconfirmed_.empty() ||
                                                    now - unconfirmed_.front().sent < timings_.retry_period),
                      .stopped = stopped(),
                      .permit_until = report_.until};
  for (const auto& message : unconfirmed_)
    confirmed.permit_until = std::max(confirmed.permit_until, message.until);
  return confirmed;
}

bool ShimLink::stopped() const {
  // A shim that vanished without saying so may have left a process behind.
  if (!connected()) return stopped_when_lost_;
  if (report_.is_last()) return true;
  // A process with no term is a standby, unless it is still being killed for the term that it had.
  const bool stands_by =
      !policy_.only_leader_runs && (report_.state != ControllerState::stopping || last_desired_.resigned);
  return (!report_.alive() || stands_by) && !report_.term &&
         std::none_of(unconfirmed_.begin(), unconfirmed_.end(),
                      [](const auto& message) { return message.has_term; });
}

}  // namespace leasekeeper
