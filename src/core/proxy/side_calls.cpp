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

void SideCall::write(Step& step, LeaseWrite write) {
  id_ = step.send(Call{.write = std::move(write), .timeout = timings_.renew_deadline, .lease = lease_});
}

bool SideCall::finish(Time now, const Answer& answer) {
  if (answer.id != id_) return false;
  id_ = 0;
  failed_ = answer.reply.outcome == Outcome::failed;
  next_ = now +
          std::clamp<Duration>(answer.reply.retry_after, std::min<Duration>(timings_.retry_period, 2s), 1min);
  return true;
}

void ExitNote::advance(Step& step) {
  if (owed_) call_.read(step);
}

void ExitNote::on_answer(Step& step, const Answer& answer) {
  if (!call_.finish(step.now, answer)) return;
  if (std::exchange(writing_, false)) {
    owed_ = answer.reply.outcome != Outcome::ok && !is_refusal(answer.reply.outcome);
    return;
  }
  const auto& record = answer.reply.record;
  const bool is_noted = record && record->annotations.contains(annotation::exits_on_loss);
  // Without it, the next keeper that holds the Lease writes it.
  owed_ = !is_noted && answer.reply.outcome != Outcome::not_found && !is_refusal(answer.reply.outcome);
  if (!owed_ || !record) return;
  writing_ = true;
  auto annotations = record->annotations;
  annotations[annotation::exits_on_loss] = step.calendar.format(step.now);
  call_.write(step, {record,
                     record->holder,
                     record->duration,
                     record->term,
                     record->renew_time,
                     record->acquire_time,
                     std::move(annotations),
                     {},
                     true});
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
    answered_ = false;
    return;
  }
  const Duration interval = std::min<Duration>(timings_.lease_duration, 15s);
  read_at_ = std::min(read_at_, step.now);
  if (last_renewal == Outcome::unreachable) {
    answered_ = false;  // a read would fare no better
  } else if (step.due_or_wake(read_at_ + interval) && call_.read(step)) {
    read_at_ = step.now;
  }
}

void OutageCheck::on_answer(Time now, const Answer& answer) {
  if (call_.finish(now, answer)) answered_ = answer.reply.record || is_refusal(answer.reply.outcome);
}

}  // namespace leasekeeper
