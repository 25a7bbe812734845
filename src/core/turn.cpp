#include "core/turn.h"

#include <utility>

namespace leasekeeper {

// Written up front for the whole restart, which may take the API server away.
Duration Turn::length() const {
  return std::chrono::ceil<std::chrono::seconds>(settings_.drain_time + settings_.guard.stop_timeout +
                                                 settings_.checks.start_timeout +
                                                 2 * settings_.timings.retry_period);
}

bool Turn::names_us() const {
  return view_.held() && !claim_.empty() && view_.record()->acquire_time == claim_;
}

void Turn::advance(Step& step, bool wanted, const std::string& identity) {
  const bool may_write = std::exchange(may_write_, false);
  if (!wanted) {
    ours_until_ = previous_ended_ = long_ago;
    unguarded_from_ = stalled_from_ = never;
    previous_claim_.clear();
  }
  step.due(unguarded_from_);
  if (call_ != 0 || (!wanted && claim_.empty())) return;

  if (may_write && !wanted) {
    if (names_us()) return write(step, "");
    claim_.clear();
    return;
  }
  if (may_write && (names_us() || step.now >= view_.free_at())) return write(step, identity);
  if (!step.due(std::max(next_call_, ours_until_ - length() / 2))) return;
  call_is_read_ = true;
  call_ = step.send(Call{.target = Target::turn, .timeout = settings_.timings.renew_deadline});
}

void Turn::write(Step& step, const std::string& holder) {
  const auto& base = view_.record();
  const auto time = step.calendar.format(step.now);
  const bool same_turn = names_us();
  if (!same_turn) claim_ = time;
  claim_sent_ = step.now;
  call_is_read_ = false;
  call_ = step.send(Call{.target = Target::turn,
                         .write = LeaseWrite{.base = base,
                                             .holder = holder,
                                             .duration = holder.empty() ? released_duration : length(),
                                             .term = same_turn ? base->term : view_.next_term(),
                                             .renew_time = time,
                                             .acquire_time = claim_,
                                             .annotations = base ? base->annotations : Annotations{}},
                         .timeout = settings_.timings.renew_deadline});
}

void Turn::on_answer(Step& step, const Answer& answer) {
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
  } else if (reply.outcome == Outcome::denied) {
    // A stuck controller must not stay stuck for want of a right. Chance keeps the replicas apart instead.
    claim_.clear();
    if (unguarded_from_ == never)
      unguarded_from_ = step.now + step.random_up_to(2 * settings_.timings.lease_duration);
    if (!std::exchange(complained_, true)) {
      step.decide(Decision::Kind::misconfigured,
                  "replicas cannot take turns, so they may restart together: " + reply.error);
    }
  }
}

// Noted before we write, so that a replica which the last turn excuses leaves its times for the others.
void Turn::note_previous(Step& step) {
  const auto& record = view_.record();
  if (!record || names_us()) return;
  if (std::exchange(previous_claim_, record->acquire_time) != record->acquire_time) {
    stalled_from_ = step.now + length() + step.random_up_to(2 * settings_.timings.lease_duration);
  }
  if (!view_.held()) stalled_from_ = never;

  // These times are another replica's, so a skewed clock can cost or spare one restart.
  previous_began_ = step.calendar.parse(record->acquire_time).value_or(never);
  previous_ended_ = step.calendar.parse(record->renew_time).value_or(long_ago);
  if (view_.held()) previous_ended_ += std::min(record->duration, longest_duration);
}

}  // namespace leasekeeper
