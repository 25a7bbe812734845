#include "core/api/pressure.h"

namespace leasekeeper {
namespace {

constexpr int standby_probe_factor = 6;

}  // namespace

void Pressure::Gauge::add(Time now, PressureLevel sample) {
  if (sample == PressureLevel::healthy) {
    good_in_a_row_ = std::min(good_in_a_row_ + 1, enough_good);
    if (calm()) level_ = PressureLevel::healthy;
    return;
  }
  if (!calm()) level_ = std::max(level_, sample);
  good_in_a_row_ = 0;
  last_bad_ = now;
}

// A source that has stopped sampling, such as a paused controller, does not hold the level up for ever.
PressureLevel Pressure::Gauge::level(Step& step, Duration memory) const {
  return level_ == PressureLevel::healthy || step.due_or_wake(last_bad_ + memory) ? PressureLevel::healthy
                                                                                  : level_;
}

void Pressure::sample(Gauge& gauge, Time now, Time sent, Outcome outcome) {
  if (!is_silence(outcome)) responded_at_ = now;
  // A call that sat through an outage measures the outage, not the server as it is now.
  if (outage_began_ || (last_outage_ && sent < last_outage_->ended)) return;
  if (outcome == Outcome::throttled) {
    gauge.add(now, PressureLevel::throttled);
  } else if (!is_silence(outcome)) {
    gauge.add(now, now - sent > settings_.slow_latency ? PressureLevel::slow : PressureLevel::healthy);
  } else if (&gauge == &probes_ && now - sent > settings_.slow_latency) {
    gauge.add(now, PressureLevel::slow);
  }
}

void Pressure::on_lease_call(Time now, Time sent, Outcome outcome) { sample(leases_, now, sent, outcome); }

void Pressure::on_answer(Step& step, const Answer& answer) {
  const Time now = step.now;
  if (const auto call = probe_calls_.finish(step, answer))
    sample(probes_, now, call->sent, answer.reply.outcome);
  if (answer.id != probe_) return;
  probe_ = 0;
  probe_failed_ = answer.reply.outcome == Outcome::failed;
  probe_retry_after_ = now + std::min<Duration>(answer.reply.retry_after, 1min);
  sample(probes_, now, probe_sent_, answer.reply.outcome);
}

void Pressure::on_controller_failure(Time now) {
  suspect_ = true;
  controller_failed_at_ = now;
}

bool Pressure::is_probed_by_controller(Wakeup& step, Time last_own_call) const {
  const Duration longest_sleep = settings_.timings.retry_period * 5 / 2;  // of an elector, with its jitter
  return level_ == PressureLevel::unreachable &&
         !step.due_or_wake(std::min(controller_failed_at_ + longest_sleep, last_own_call + 1min));
}

void Pressure::on_controller_sample(Time now, bool throttled, Duration latency) {
  // A request that sat through an outage measures the outage.
  const bool slow =
      latency > settings_.slow_latency && (!last_outage_ || now - latency > last_outage_->ended);
  controller_.add(now, throttled ? PressureLevel::throttled
                       : slow    ? PressureLevel::slow
                                 : PressureLevel::healthy);
}

// Where there are Lease calls, only they count: /version is answered without etcd.
bool Pressure::track_outage(Step& step) {
  const Time silent_since = calls().silent_since();
  if (outage_began_ && silent_since != outage_began_) {
    // Other calls are followed now, which have yet to hear anything.
    if (std::max(responded_at_, calls().last_success()) <= *outage_began_) return true;
    // A 429 or a 401 in the middle of an outage is no success, so the pieces around it count as one outage.
    const bool goes_on = last_outage_ && last_outage_->last_heard == heard_before_outage_;
    last_outage_ = Outage{heard_before_outage_, goes_on ? last_outage_->began : *outage_began_, step.now};
    outage_began_.reset();
    leases_ = probes_ = controller_ = {};
  }
  if (silent_since == never) return false;
  heard_before_outage_ = calls().last_success();

  // Failures are believed sooner than silence, which may be mere slowness.
  const bool failing = is_silence(calls().last_outcome());
  const auto& timings = settings_.timings;
  if (step.due_or_wake(silent_since + (failing ? timings.retry_period * 3 / 2 : timings.slack())))
    outage_began_ = silent_since;
  return outage_began_.has_value();
}

void Pressure::advance(Step& step, bool runs_controller) {
  calls().wake_when_late(step);
  const Duration memory = std::max(2 * settings_.timings.lease_duration, 3 * settings_.probe_interval);
  const auto level = track_outage(step) ? PressureLevel::unreachable
                                        : std::max({leases_.level(step, memory), probes_.level(step, memory),
                                                    controller_.level(step, memory)});
  if (level != level_) {
    step.decide(Decision::Kind::pressure_changed,
                "the API server is " + std::string(name(level)) + "; it was " + std::string(name(level_)));
    level_ = level;
  }
  if (lease_calls_ == nullptr) return probe_for_outage(step);
  if (level_ != PressureLevel::unreachable) probe(step, runs_controller);
}

// These probes go on through an outage, and do not wait for each other.
void Pressure::probe_for_outage(Step& step) {
  const Duration soon = std::min(settings_.probe_interval, 2 * settings_.timings.retry_period);
  const bool calm = probes_.calm() && !suspect_ && probe_calls_.silent_since() == never;
  const Duration interval = calm ? settings_.probe_interval : soon;
  if (!step.due_or_wake(std::max(
          {probe_sent_ + interval, probe_calls_.retry_after(), probe_calls_.spare_stalled_server_until()})) ||
      is_probed_by_controller(step, probe_sent_))
    return;
  probe_sent_ = step.now;
  suspect_ = false;
  probe_calls_.send(step, std::nullopt);
  step.wake_at(step.now + soon);
}

void Pressure::probe(Step& step, bool runs_controller) {
  Duration interval = settings_.probe_interval;
  if (!probes_.calm()) {
    interval = std::min(interval, 2 * settings_.timings.retry_period);
  } else if (!runs_controller) {
    interval *= standby_probe_factor;
  }
  if (probe_ != 0 ||
      !step.due_or_wake(std::max({probe_sent_ + interval, probe_retry_after_, calls().retry_after()})))
    return;
  probe_sent_ = step.now;
  probe_ = step.send(Call{.target = Target::version,
                          .timeout = std::max(settings_.timings.renew_deadline, 4 * settings_.slow_latency),
                          .fresh_connection = probe_failed_});
}

}  // namespace leasekeeper
