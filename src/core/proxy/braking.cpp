#include "core/proxy/braking.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr int most_window = 1 << 10;

}  // namespace

void Braking::on_traffic(Time now, const RelayTraffic& traffic) {
  heard_at_ = now;
  unanswered_ = traffic.unanswered;
  if (traffic.braked > 0) held_at_ = now;
  if (!traffic.priority_level.empty()) level_ = traffic.priority_level;
  if (!traffic.lease_level.empty()) lease_level_ = traffic.lease_level;
}

void Braking::on_answer(Step& step, const Answer& answer) {
  if (answer.id != probe_) return;
  probe_ = 0;
  if (answer.reply.outcome == Outcome::ok && step.now - probed_at_ < settings_.slow_latency)
    ready_at_ = step.now;
}

void Braking::advance(Step& step, const std::optional<Renewals>& renewals) {
  if (unanswered_ > 0 && step.due_or_wake(heard_at_ + RelayTraffic::valid_for)) unanswered_ = 0;
  if (brake_ == Brake{}) {
    if (renewals) look_for_proof(step, *renewals);
  } else {
    renewals ? adjust(step, *renewals) : release(step, "the controller no longer leads");
  }
  auto wanted = brake_;
  if (brake_ != Brake{} && was_late_) wanted.most_at_once = 1;
  if (std::exchange(sent_, wanted) != wanted) step.actions.emplace_back(wanted);
}

void Braking::look_for_proof(Step& step, const Renewals& renewals) {
  if (!renewals.is_late || unanswered_ < 2 || level_.empty() || level_ != renewals.priority_level ||
      renewals.last == useless_for_)
    return;
  if (ready_at_ < step.now) {
    if (probe_ != 0 || !step.due_or_wake(probed_at_ + settings_.timings.retry_period)) return;
    probed_at_ = step.now;
    probe_ = step.send(Call{.target = Target::readiness, .timeout = settings_.slow_latency});
    return;
  }

  const auto evidence = "a renewal of the Lease waits in the priority level " + level_ + " with " +
                        std::to_string(unanswered_) + " of the controller's own requests";
  if (settings_.observe_only) {
    useless_for_ = renewals.last;
    return step.decide(Decision::Kind::observed, "would have held new requests back, since " + evidence);
  }
  step.decide(Decision::Kind::braking, evidence + ", so new ones are held back", "throttled");
  brake_ = {level_, unanswered_};
  renewed_at_ = renewals.last;
  held_at_ = step.now;
  was_late_ = true;
  alone_since_ = never;
}

// What is unanswered when a late renewal goes through is about what the level has seats for.
void Braking::adjust(Step& step, const Renewals& renewals) {
  auto& window = brake_.most_at_once;
  const Duration period = settings_.timings.retry_period;
  if (std::exchange(renewed_at_, renewals.last) != renewals.last) {
    window = std::exchange(was_late_, false) ? std::max(1, std::min(unanswered_, window * 3 / 4))
                                             : std::min(window + 1 + window / 8, most_window);
    if (step.now > held_at_ + 2 * period && !renewals.is_late) return release(step, "renewals come in time");
  }
  was_late_ |= renewals.is_late;
  alone_since_ = was_late_ && unanswered_ <= 1 ? std::min(alone_since_, step.now) : never;
  if (!step.due_or_wake(alone_since_ + 2 * period + settings_.slow_latency)) return;
  useless_for_ = renewals.last;
  release(step, "it is not they that the renewal waits for");
}

void Braking::release(Step& step, const char* why) {
  brake_ = {};
  step.decide(Decision::Kind::resumed,
              "the controller's requests are no longer held back: " + std::string(why), "brake");
}

}  // namespace leasekeeper
