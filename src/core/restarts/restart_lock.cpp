#include "core/restarts/restart_lock.h"

#include <utility>

namespace leasekeeper {

// Written up front for the whole restart, which may take the API server away.
Duration RestartLock::length() const {
  return std::chrono::ceil<std::chrono::seconds>(settings_.drain_time + settings_.guard.stop_timeout +
                                                 settings_.checks.start_timeout +
                                                 2 * settings_.timings.retry_period);
}

Duration RestartLock::longest_wait(Step& step) const {
  return length() + step.random_up_to(2 * settings_.timings.lease_duration);
}

bool RestartLock::names_us() const {
  return view_.held() && !claim_.empty() && view_.record()->acquire_time == claim_ &&
         view_.record()->holder == claimant_;
}

void RestartLock::advance(Step& step, bool wanted, const std::string& identity) {
  const bool may_write = std::exchange(may_write_, false);
  if (!wanted) {
    ours_until_ = previous_ended_ = long_ago;
    unguarded_from_ = stalled_from_ = never;
    previous_claim_.clear();
  }
  if (wanted && stalled_from_ == never) stalled_from_ = step.now + longest_wait(step);
  step.wake_at(unguarded_from_);
  step.wake_at(stalled_from_);
  if (call_ != 0 || (!wanted && claim_.empty())) return;

  if (may_write && !wanted) {
    if (names_us()) return write(step, "");
    claim_.clear();
    return;
  }
  if (may_write && names_us()) return write(step, claimant_);
  if (may_write && step.now >= view_.free_at()) return write(step, claimant_ = identity);
  if (!step.due_or_wake(std::max(next_call_, ours_until_ - length() / 2))) return;
  call_is_read_ = true;
  call_ = step.send(Call{.target = Target::restart_lock, .timeout = settings_.timings.renew_deadline});
}

void RestartLock::write(Step& step, const std::string& holder) {
  const auto& base = view_.record();
  const auto time = step.calendar.format(step.now);
  const bool renews = names_us();
  if (!renews) claim_ = time;
  claim_sent_ = step.now;
  call_is_read_ = false;
  call_ = step.send(Call{.target = Target::restart_lock,
                         .write = LeaseWrite{.base = base,
                                             .holder = holder,
                                             .duration = holder.empty() ? released_duration : length(),
                                             .term = renews ? base->term : view_.next_term(),
                                             .renew_time = time,
                                             .acquire_time = claim_,
                                             .annotations = base ? base->annotations : Annotations{}},
                         .timeout = settings_.timings.renew_deadline});
}

void RestartLock::on_answer(Step& step, const Answer& answer) {
  if (answer.id != call_) return;
  call_ = 0;
  const auto& reply = answer.reply;
  next_call_ =
      step.now + std::max(settings_.timings.retry_period, std::min<Duration>(reply.retry_after, 1min));

  if (reply.outcome == Outcome::ok || (reply.outcome == Outcome::not_found && call_is_read_)) {
    view_.learn(step, reply, answer.id);
    may_write_ = call_is_read_;
    if (!names_us()) ours_until_ = long_ago;
    if (call_is_read_) return note_previous(step);
    next_call_ = long_ago;
    if (names_us()) {
      ours_until_ = claim_sent_ + length();
    } else {
      claim_.clear();
    }
  } else if (is_refusal(reply.outcome)) {
    // A stuck controller must not stay stuck for want of a permission. A random delay keeps the replicas
    // apart.
    claim_.clear();
    if (unguarded_from_ == never)
      unguarded_from_ = step.now + step.random_up_to(2 * settings_.timings.lease_duration);
    if (!std::exchange(reported_, true)) {
      step.decide(Decision::Kind::misconfigured,
                  "replicas cannot take the restart lock, so they may restart together: " + reply.error);
    }
  }
}

// Noted before we write. A replica whose restart is called off by these times then leaves them for the
// others.
void RestartLock::note_previous(Step& step) {
  const auto& record = view_.record();
  if (!record || names_us()) return;
  if (std::exchange(previous_claim_, record->acquire_time) != record->acquire_time) {
    stalled_from_ = step.now + longest_wait(step);
  }

  // The lock works, so an earlier refusal was a passing one.
  if (view_.held() && step.now < view_.free_at()) unguarded_from_ = never;

  // These times are another replica's, so a skewed clock can cost or spare one restart.
  previous_began_ = step.calendar.parse(record->acquire_time).value_or(never);
  previous_ended_ = step.calendar.parse(record->renew_time).value_or(long_ago);
  if (view_.held()) previous_ended_ += std::min(record->duration, longest_duration);
}

}  // namespace leasekeeper
