#include "core/findings/stopwatch.h"

#include <utility>

namespace leasekeeper {

void Stopwatch::advance(Time now, const Report& report, bool sheds_load) {
  has_started_over_ = false;
  const bool is_running = report.state == ControllerState::running;
  counted_ = reading(now);
  calm_since_ = is_running && pressure_.level() == PressureLevel::healthy ? now : never;

  const bool same_process = std::exchange(process_, report.process) == report.process;
  if (std::exchange(is_running_, is_running) != is_running || !same_process) {
    // These pauses come too often for any check to run its course in between, so they only stop the clock.
    const auto shed_since = std::exchange(shedding_since_, std::nullopt);
    if (same_process && report.state == ControllerState::paused && sheds_load) {
      shedding_since_ = now;
    } else if (same_process && report.alive() && shed_since) {
      since_ += now - std::max(*shed_since, since_);
    } else {
      start_over(now);
    }
  }

  const bool outage_ended = pressure_.last_outage() && pressure_.last_outage()->ended > since_;
  if (outage_ended || (pressure_.level() == PressureLevel::unreachable && outage_excuses(now)))
    start_over(now);
}

void Stopwatch::start_over(Time now) {
  has_started_over_ = true;
  since_ = now;
  counts_from_ = counted_;
}

// The keeper cannot tell an outage from a fault of its own, such as a wrong address or an expired CA. The
// kubelet would have restarted the controller in either case, so the excuse runs out. A keeper that has never
// reached the API server has none.
bool Stopwatch::outage_excuses(Time now) const {
  return !pressure_.api_works(now) && now < pressure_.calls().last_answer() + settings_.longest_excuse();
}

bool Stopwatch::has_run(Wakeup& step, const Mark& mark, Duration span) const {
  const Duration left = std::max(mark.reading, counts_from_) + span - reading(step.now);
  return left <= 0s || (calm_since_ != never && step.due_or_wake(step.now + left));
}

}  // namespace leasekeeper
