#include "core/restarts/turn.h"

#include <utility>

namespace leasekeeper {

void Turn::advance(Step& step, Need need, const LeaseName& shared_lease) {
  const bool has_own_lease = store_.has_own_lease();
  if (!has_own_lease && claim_.empty() && !call_.busy()) lease_ = shared_lease;
  if (std::exchange(need_, need) != need && (need == Need::none || (need == Need::take && !has_own_lease))) {
    ours_until_ = next_read_ = seen_.ended = long_ago;
    unguarded_from_ = stalled_from_ = never;
  }
  const bool is_wanted = need == Need::take || (need == Need::keep && has_own_lease);
  if (is_wanted && stalled_from_ == never)
    stalled_from_ = step.now + store_.length() + step.random_up_to(store_.spread());
  step.wake_at(unguarded_from_);
  step.wake_at(stalled_from_);

  if (!has_own_lease && lease_.name.empty()) {
    if (is_wanted) scatter(step, "the replicas share no Lease");
    return;
  }
  const bool gives_back = need == Need::none && !claim_.empty();
  if (std::exchange(was_just_read_, false)) {
    if (gives_back && !names_us()) return claim_.clear();
    if (gives_back || (is_wanted && (names_us() || step.now >= seen_until_))) return write(step);
  }
  if (gives_back || (is_wanted && step.due_or_wake(std::max(next_read_, ours_until_ - store_.length() / 2))))
    call_.read(step);
}

// Others count a turn in an annotation from when they saw it change, so that is renewed by a new claim.
void Turn::write(Step& step) {
  if (need_ != Need::none && !(names_us() && store_.has_own_lease()))
    claim_ = step.calendar.format(step.now) + " " + settings_.identity;
  claimed_at_ = step.now;
  call_.write(step, store_.write(step, record_, need_ == Need::none ? "" : claim_));
}

void Turn::on_answer(Step& step, const Answer& answer) {
  if (!call_.finish(step.now, answer)) return;
  const auto& reply = answer.reply;
  const bool is_missing = reply.outcome == Outcome::not_found;
  if (reply.record || (is_missing && store_.has_own_lease() && !call_.wrote()))
    return on_record(step, reply.record);
  if (!is_refusal(reply.outcome) && !(is_missing && !store_.has_own_lease())) return;

  claim_.clear();
  next_read_ = step.now + store_.spread() / 10;
  if (need_ != Need::none) scatter(step, reply.error);
  if (store_.has_own_lease() && !std::exchange(has_complained_, true)) {
    step.decide(Decision::Kind::misconfigured,
                "replicas cannot take the restart lock, so they may restart together: " + reply.error);
  }
}

void Turn::on_record(Step& step, const std::optional<LeaseRecord>& record) {
  record_ = record;
  was_just_read_ = !call_.wrote();
  const auto before = std::exchange(seen_, record ? store_.read(step, *record) : TurnStore::Claim{});
  if (seen_.name != before.name || seen_.renewal != before.renewal)
    seen_until_ = seen_.name.empty() ? long_ago : step.now + seen_.length;

  if (names_us()) {
    seen_.ended = long_ago;
    if (call_.wrote() && need_ != Need::none) ours_until_ = claimed_at_ + store_.length();
    return;
  }
  ours_until_ = long_ago;
  if (call_.wrote()) claim_.clear();
  if (step.now >= seen_until_ || need_ == Need::none) return;
  unguarded_from_ = never;  // Turns work, so an earlier refusal was a passing one.
  if (seen_.name == before.name) return;
  stalled_from_ =
      step.now + store_.length() * (store_.has_own_lease() ? 1 : 2) + step.random_up_to(store_.spread());
  step.decide(Decision::Kind::waiting, "the restart waits for another replica's: " + seen_.name);
}

void Turn::scatter(Step& step, const std::string& why) {
  if (unguarded_from_ != never) return;
  const Duration wait = step.random_up_to(store_.spread());
  unguarded_from_ = step.now + wait;
  step.wake_at(unguarded_from_);
  step.decide(Decision::Kind::waiting, "the restart cannot take a turn, so it waits for a random " +
                                           format_duration(wait) + ": " + why);
}

}  // namespace leasekeeper
