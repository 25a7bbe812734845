#include "core/restarts/restart_turn.h"

#include <utility>

#include "core/reporting/problem.h"

namespace leasekeeper {

// Nobody renews a turn, so it lasts for a whole restart, with the kubelet's part in it.
Duration RestartTurn::length() const {
  return settings_.turn_drain_time + settings_.guard.stop_timeout + 2 * settings_.checks.start_timeout;
}

void RestartTurn::advance(Step& step, Need need, const LeaseName& lease,
                          const std::optional<Finding>& finding) {
  if (claim_.empty() && !call_.busy()) lease_ = lease;
  if (std::exchange(need_, need) != need && need != Need::keep) {
    ours_until_ = next_read_ = long_ago;
    waits_at_random_ = false;
    // A Lease that cannot be written must not keep a stuck controller in place.
    unguarded_from_ =
        need == Need::take ? step.now + length() + step.random_up_to(settings_.stuck_after) : never;
  }
  if (need == Need::take && lease_.name.empty()) wait_at_random(step);
  if (need == Need::take) step.wake_at(unguarded_from_);
  note(step, finding ? finding->evidence : "");

  const bool takes = need == Need::take && step.now < unguarded_from_ && step.due_or_wake(ours_until_);
  const bool gives_back = need == Need::none && !claim_.empty();
  if (!lease_.name.empty() && (takes || gives_back || !owed_note_.empty()) && step.due_or_wake(next_read_))
    call_.read(step);
}

void RestartTurn::wait_at_random(Step& step) {
  if (std::exchange(waits_at_random_, true)) return;
  const Duration wait = step.random_up_to(settings_.stuck_after);
  unguarded_from_ = step.now + wait;
  step.decide(Decision::Kind::waiting,
              "the replicas share no Lease on which to take turns, so the restart waits for a random " +
                  format_duration(wait));
}

// Evidence that stands is noted again before `status` would take it for old.
void RestartTurn::note(Step& step, const std::string& evidence) {
  const bool is_new = std::exchange(evidence_, evidence) != evidence;
  if (evidence.empty() || !(is_new || step.due_or_wake(noted_at_ + StuckNote::memory / 2))) return;
  noted_at_ = step.now;
  const auto& replica = settings_.pod.empty() ? settings_.identity : settings_.pod;
  owed_note_ = StuckNote{step.calendar.format(step.now), replica, evidence}.text();
}

void RestartTurn::on_answer(Step& step, const Answer& answer) {
  if (!call_.finish(step.now, answer)) return;
  const bool wrote = std::exchange(writing_, false);
  const auto& record = answer.reply.record;
  if (answer.reply.outcome == Outcome::not_found || is_refusal(answer.reply.outcome)) {
    claim_.clear();
    owed_note_.clear();
    if (need_ == Need::take) wait_at_random(step);
    next_read_ = step.now + settings_.stuck_after;
  }
  if (!record) return;

  if (record->annotation_value(annotation::restarting) != claim_) claim_.clear();
  if (!claim_.empty() && need_ == Need::take) ours_until_ = claimed_at_ + length();
  if (wrote) return owed_note_.clear();

  auto annotations = record->annotations;
  edit(step, annotations);
  writing_ = annotations != record->annotations;
  if (!writing_) return owed_note_.clear();
  call_.write(step, with_annotations(*record, std::move(annotations)));
}

// Another replica's turn is over once it has been seen to stand for its whole length, so no clocks are
// compared.
void RestartTurn::edit(Step& step, Annotations& annotations) {
  if (!owed_note_.empty()) annotations[annotation::stuck] = owed_note_;
  if (need_ == Need::none && !claim_.empty()) annotations.erase(annotation::restarting);
  if (need_ != Need::take || ours(step.now)) return;

  if (const auto other = annotations.find(annotation::restarting);
      other != annotations.end() && claim_.empty()) {
    if (std::exchange(others_claim_, other->second) != other->second) {
      others_claim_ends_ = step.now + length();
      unguarded_from_ = others_claim_ends_ + length() + step.random_up_to(settings_.stuck_after);
      step.decide(Decision::Kind::waiting, "the restart waits for another replica's: " + others_claim_);
    }
    next_read_ = step.now + std::min<Duration>(settings_.stuck_after / 30, 10s);
    if (step.now < others_claim_ends_) return;
  }
  claimed_at_ = step.now;
  annotations[annotation::restarting] = claim_ = step.calendar.format(step.now) + " " + settings_.identity;
}

}  // namespace leasekeeper
