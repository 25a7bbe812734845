#include "core/restarts/restart_budget.h"

namespace leasekeeper {

bool RestartBudget::on_failure(Step& step, bool api_works) {
  constexpr int enough_for_the_longest_back_off = 6;
  failures_ = std::min(failures_ + 1, enough_for_the_longest_back_off);

  // With no API server, another replica or another pod would do no better.
  if (!api_works) return true;
  recent_failures_ = recent_failures(step.now) + 1;
  last_failure_ = step.now;
  last_failure_text_ = step.calendar.format(step.now);
  if (++in_a_row_ <= settings_.max_restarts) return true;

  in_a_row_ = 0;
  step.decide(Decision::Kind::yielded,
              std::to_string(settings_.max_restarts) +
                  " restarts in a row did not help; other replicas go first for " +
                  format_duration(2 * settings_.timings.lease_duration),
              "stuck");
  ++yields_;
  if (wants_eviction()) {
    step.decide(Decision::Kind::evicting, "the restarts ran out a second time, so the pod is to be replaced");
    step.actions.emplace_back(Evict{});
  }
  return false;
}

void RestartBudget::annotate(const Step& step, Annotations& annotations, const std::string& identity) const {
  if (const int count = recent_failures(step.now); count > 0) {
    annotations[annotation::failures] = Failures{count, last_failure_text_, identity}.text();
  } else if (const auto found = annotations.find(annotation::failures); found != annotations.end()) {
    const auto last = step.calendar.parse(Failures::parse(found->second).last);
    if (!last || step.now >= *last + failure_memory) annotations.erase(found);
  }
}

// At the default retry period: 0.5s, 1s, 2s, 4s, 8s, and 10s from then on.
Duration RestartBudget::back_off() const {
  if (failures_ == 0) return 0s;
  const auto period = settings_.timings.retry_period;
  return std::min(period / 4 * (1 << (failures_ - 1)), 5 * period);
}

}  // namespace leasekeeper
