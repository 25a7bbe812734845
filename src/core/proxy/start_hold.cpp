#include "core/proxy/start_hold.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr Duration longest_hold = 1h;
constexpr Duration probe_interval = 1s;

}  // namespace

void StartHold::on_traffic(Time now, const RelayTraffic& traffic) {
  has_started_ |= traffic.answered;
  if (traffic.reads_wait) waited_at_ = now;
}

void StartHold::advance(Step& step, const Report& report) {
  if (const auto last = std::exchange(process_, report.alive() ? report.process : 0);
      last != 0 && last != process_)
    has_started_ = was_observed_ = false;
  has_started_ |= report.alive() && pressure_.api_works(step.now) &&
                  pressure_.calls().last_answer() > report.started_at - 1s;
  if (const auto wanted = limit(step, report); std::exchange(limit_, wanted) != wanted)
    step.actions.emplace_back(HoldReads{wanted});

  const bool reads_wait = !step.due_or_wake(waited_at_ + RelayTraffic::valid_for);
  if (reads_wait && settings_.observe_only && !std::exchange(was_observed_, true))
    step.decide(Decision::Kind::observed,
                "would have held the controller's first reads until the API server is back");
  if (!reads_wait || settings_.observe_only) {
    held_since_ = answers_since_ = never;
    return;
  }
  if (!holds()) {
    held_since_ = step.now;
    step.decide(
        Decision::Kind::holding,
        "the controller has started while the API server cannot be reached, so its first reads wait for it",
        "start");
  }
  answers_since_ = pressure_.api_works(step.now) && pressure_.calls().last_answer() > held_since_
                       ? std::min(answers_since_, step.now)
                       : never;
  if (step.due_or_wake(answers_since_ + longest_server_start)) return release(step);
  // A probe that hangs is not waited for.
  if (!step.due_or_wake(probed_at_ + (probe_ != 0 ? 2 : 1) * probe_interval)) return;
  step.cancel(probe_);
  probed_at_ = step.now;
  probe_ = step.send(Call{.target = Target::readiness, .timeout = 10s, .fresh_connection = true});
  step.wake_at(probed_at_ + 2 * probe_interval);
}

// A wrong address looks like an outage, and has to fail in the end where a person can see it.
Duration StartHold::limit(Step& step, const Report& report) const {
  const Duration longest =
      pressure_.calls().last_answer() == long_ago ? settings_.longest_excuse() : longest_hold;
  return has_started_ || (report.alive() && step.due_or_wake(report.started_at + longest)) ? 0s : longest;
}

void StartHold::on_answer(Step& step, const Answer& answer) {
  if (answer.id != probe_) return;
  probe_ = 0;
  error_ = answer.reply.error;
  if (answer.reply.outcome == Outcome::ok && holds()) release(step);
}

void StartHold::release(Step& step) {
  step.decide(Decision::Kind::resumed, "the API server is back, and the controller's first reads go on",
              "start");
  step.actions.emplace_back(ReleaseReads{});
  waited_at_ = long_ago;
  held_since_ = answers_since_ = never;
}

}  // namespace leasekeeper
