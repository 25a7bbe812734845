#include "core/reporting/observer.h"

#include <utility>

namespace leasekeeper {

void Observer::on_request(const LeaseRequest& request) {
  if (request.write && request.write->holder) identity_ = *request.write->holder;
}

void Observer::advance(Step& step, const Report& report) {
  const auto say = [&](std::string text) { step.decide(Decision::Kind::observed, std::move(text)); };
  const bool in_outage = !pressure_.api_works(step.now);
  if (in_outage && !pause_at_ && holds()) {
    pause_at_ = view_.changed_at() + settings_.timings.renew_deadline;
    exited_ = false;
  }
  if (std::exchange(was_alive_, report.alive()) && !report.alive()) {
    if (pause_at_ && !std::exchange(exited_, true))
      say("would have paused the controller through this outage; it exited instead");
    identity_.clear();
  }
  if (in_outage || !pause_at_) return;

  const Duration pause = step.now - *std::exchange(pause_at_, std::nullopt);
  const auto limit = settings_.guard.max_outage;
  const std::string outcome = exited_ ? "; the controller exited instead" : "; the controller ran on";
  if (limit > 0s && pause > limit) {
    say("would have paused for " + format_duration(limit) + ", and then restarted it" + outcome);
  } else if (pause > 0s) {
    say("would have paused for " + format_duration(std::chrono::ceil<std::chrono::seconds>(pause)) + outcome);
  }
}

}  // namespace leasekeeper
