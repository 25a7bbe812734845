#include "core/proxy/lapse_check.h"

namespace leasekeeper {

void LapseCheck::advance(Step& step, bool lapsed, const LeaseCalls& renewals) {
  if (!lapsed) {
    call_.cancel(step);
    read_at_ = never;
    answered_ = admission_blocks_ = false;
    failed_dry_runs_ = 0;
    return;
  }
  const Duration interval = std::min<Duration>(settings_.timings.lease_duration, 15s);
  read_at_ = std::min(read_at_, step.now - interval * 4 / 5);
  const bool hangs = step.due_or_wake(renewals.oldest_unanswered() + settings_.slow_latency);
  if (renewals.last_outcome() == Outcome::unreachable && !hangs) {
    answered_ = false;  // a read would fare no better
    failed_dry_runs_ = 0;
  } else if ((failed_dry_runs_ > 0 || step.due_or_wake(read_at_ + interval)) && call_.read(step)) {
    read_at_ = step.now;
  }
}

void LapseCheck::on_answer(Step& step, const Answer& answer) {
  constexpr int enough_dry_runs = 2;
  if (!call_.finish(step.now, answer)) return;
  const auto& reply = answer.reply;
  if (call_.wrote()) {
    failed_dry_runs_ = reply.outcome == Outcome::failed ? failed_dry_runs_ + 1 : 0;
    return;
  }
  answered_ = reply.record || is_refusal(reply.outcome);
  if (!reply.record || step.now - read_at_ > settings_.slow_latency) {
    failed_dry_runs_ = 0;
    return;
  }
  admission_blocks_ = failed_dry_runs_ >= enough_dry_runs;
  if (admission_blocks_) return;
  auto write = with_annotations(*reply.record, reply.record->annotations);
  write.dry_run = true;
  call_.write(step, std::move(write), 2 * settings_.slow_latency);
}

}  // namespace leasekeeper
