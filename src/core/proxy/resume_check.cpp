#include "core/proxy/resume_check.h"

#include <utility>

namespace leasekeeper {

void ResumeCheck::on_answer(Time now, const Answer& answer) {
  if (!evidence_.tenure() || !call_.finish(now, answer)) return;
  const auto& reply = answer.reply;
  const bool is_own = reply.record && reply.record->holder == evidence_.tenure()->holder;
  if (is_own) confirmed_at_ = now;
  // A Lease that may not be read cannot be shown to be its own.
  read_shows_loss_ |=
      reply.record ? !is_own : reply.outcome == Outcome::not_found || is_refusal(reply.outcome);
}

bool ResumeCheck::finds_loss(Step& step) {
  const char* what =
      finds_other_holder(step) ? " went to somebody else during the pause"
      : strangers_lock_expires(step)
          ? " has expired during the pause; the controller holds it with other credentials than the "
            "pod's, so the keeper cannot check it"
          : nullptr;
  if (what != nullptr) step.decide(Decision::Kind::deposed, "the Lease " + lease_.text() + what);
  return what != nullptr;
}

// The check before a resume is only a read, so the controller's first calls after it count too.
bool ResumeCheck::finds_other_holder(Step& step) {
  if (around_.shim.report().state != ControllerState::paused) {
    on_probation_until_ = std::min(on_probation_until_, step.now + timings_.lease_duration);
  } else if (evidence_.holds()) {
    on_probation_until_ = never;
  }
  const bool was_shown_loss = evidence_.tenure() && !evidence_.holds() && step.now < on_probation_until_;
  const bool is_lost = std::exchange(read_shows_loss_, false) || was_shown_loss;
  if (!evidence_.tenure()) call_.cancel(step);
  if (!evidence_.tenure() || is_lost) on_probation_until_ = long_ago;
  return is_lost;
}

// One that had expired before the cause of the pause began is no lock that the process relies on.
bool ResumeCheck::strangers_lock_expires(Step& step) {
  if (!is_held_as_stranger()) return false;
  const bool is_paused = around_.paused_since != never;
  const Time forgotten_at = strangers_lock_until_ + around_.settings.timings.renew_deadline;
  if (!step.due_or_wake(is_paused ? strangers_lock_until_ - client_go_resolution : forgotten_at))
    return false;
  strangers_lock_until_ = long_ago;
  return around_.paused_since < forgotten_at;
}

// An elector's own deadline leaves a fifth of its duration to spare, so a shorter pause needs no check.
bool ResumeCheck::withholds(Step& step, Pause& pause) {
  if (!evidence_.holds()) return false;
  const Duration spare = evidence_.tenure()->duration / 5;
  const Time good_until =
      std::max(around_.paused_since + spare, confirmed_at_ + std::max<Duration>(spare, 2s));
  if (confirmed_at_ >= pause.could_end_since || !step.due_or_wake(good_until)) return false;
  if (pause.reads_left > 0 && call_.read(step)) --pause.reads_left;
  return true;
}

}  // namespace leasekeeper
