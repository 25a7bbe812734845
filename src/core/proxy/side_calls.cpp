#include "core/proxy/side_calls.h"

#include <utility>

namespace leasekeeper {

bool SideCall::read(Step& step) {
  if (busy() || !step.due_or_wake(next_)) return false;
  id_ = step.send(Call{.timeout = std::min<Duration>(timings_.renew_deadline, 10s),
                       .fresh_connection = failed_,
                       .lease = lease_});
  return true;
}

void SideCall::write(Step& step, LeaseWrite write, std::optional<Duration> timeout) {
  id_ = step.send(
      Call{.write = std::move(write), .timeout = timeout.value_or(timings_.renew_deadline), .lease = lease_});
}

bool SideCall::finish(Time now, const Answer& answer) {
  if (answer.id != id_) return false;
  id_ = 0;
  failed_ = answer.reply.outcome == Outcome::failed;
  next_ = now +
          std::clamp<Duration>(answer.reply.retry_after, std::min<Duration>(timings_.retry_period, 2s), 1min);
  return true;
}

void ExitNote::advance(Step& step, bool needs_write) {
  gave_up_ &= needs_write;
  if (needs_write && !gave_up_) call_.read(step);
}

const LeaseRecord* ExitNote::on_answer(Step& step, const Answer& answer, const LossHabit& habit) {
  if (!call_.finish(step.now, answer)) return nullptr;
  const bool wrote = std::exchange(writing_, false);
  const auto& record = answer.reply.record;
  gave_up_ = answer.reply.outcome == Outcome::not_found || is_refusal(answer.reply.outcome);
  if (!record) return nullptr;
  auto annotations = record->annotations;
  habit.annotate(annotations, step.calendar.format(step.now));
  writing_ = !wrote && annotations != record->annotations;
  if (writing_) call_.write(step, with_annotations(*record, std::move(annotations)));
  return &*record;
}

// An elector's own deadline leaves a fifth of its duration to spare, so a shorter pause needs no check.
bool HolderCheck::withholds(Step& step, Duration duration, Pause& pause) {
  const Time good_until =
      std::max(pause.since + duration / 5, confirmed_at_ + std::max<Duration>(duration / 5, 2s));
  if (confirmed_at_ >= pause.could_end_since || !step.due_or_wake(good_until)) return false;
  if (pause.reads_left > 0 && call_.read(step)) --pause.reads_left;
  return true;
}

bool HolderCheck::finds_loss(Time now, const Answer& answer, const std::string& holder) {
  if (!call_.finish(now, answer)) return false;
  const auto& reply = answer.reply;
  if (reply.record && reply.record->holder == holder) confirmed_at_ = now;
  // A Lease that may not be read cannot be shown to be its own.
  return reply.record ? reply.record->holder != holder
                      : reply.outcome == Outcome::not_found || is_refusal(reply.outcome);
}

void OutageCheck::advance(Step& step, bool lapsed, Outcome last_renewal) {
  if (!lapsed) {
    call_.cancel(step);
    read_at_ = never;
    answered_ = in_dry_run_ = admission_blocks_ = false;
    failed_dry_runs_ = 0;
    return;
  }
  const Duration interval = std::min<Duration>(settings_.timings.lease_duration, 15s);
  read_at_ = std::min(read_at_, step.now - interval * 4 / 5);
  if (last_renewal == Outcome::unreachable) {
    answered_ = false;  // a read would fare no better
    failed_dry_runs_ = 0;
  } else if ((failed_dry_runs_ > 0 || step.due_or_wake(read_at_ + interval)) && call_.read(step)) {
    read_at_ = step.now;
  }
}

void OutageCheck::on_answer(Step& step, const Answer& answer) {
  constexpr int enough_dry_runs = 2;
  if (!call_.finish(step.now, answer)) return;
  const auto& reply = answer.reply;
  if (std::exchange(in_dry_run_, false)) {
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
  in_dry_run_ = write.dry_run = true;
  call_.write(step, std::move(write), 2 * settings_.slow_latency);
}

}  // namespace leasekeeper
