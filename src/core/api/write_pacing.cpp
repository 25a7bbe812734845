#include "core/api/write_pacing.h"

namespace leasekeeper {
namespace {

constexpr Duration stock_holder_memory = 10min;  // a Deployment's progressDeadlineSeconds

}  // namespace

void WritePacing::on_sent(Step& step, bool renewal) {
  attempted_version_ = view_.version();
  attempted_at_ = step.now;
  // The jitter adds up to no more than a period, so there are as many attempts as there would be without it.
  const Duration period = timings_.retry_period, earliest = std::max(-period / 2, -drift_);
  jitter_ = earliest + step.random_up_to(std::min(period / 2, period - drift_) - earliest);
  drift_ += jitter_;
  step.wake_at(step.now + calls_.hedge_delay());
  if (renewal) step.wake_at(step.now + shortest_interval());
}

// The last attempt may still be opening its connection, which costs a round trip more than the connection
// that the conflict has just freed. If only the freed one can make the deadline, it is used at once.
void WritePacing::on_conflict(Time now, Time deadline) {
  const Duration round_trip = calls_.latency();
  if (now + round_trip < deadline && attempted_at_ + 2 * round_trip > deadline) write_at_once();
}

// The reply is still to come. It frees a connection for the next write and measures the server, so it is
// worth a short wait.
void WritePacing::on_write_seen_by_watch(Time now) {
  if (calls_.writing()) reply_awaited_until_ = now + timings_.retry_period / 2;
}

// A write on the version that the last one used is a hedged request or a retry, and has to wait its interval.
Time WritePacing::after_last_attempt(Duration interval) const {
  return attempted_version_ == view_.version() ? attempted_at_ + interval : long_ago;
}

Time WritePacing::next_renewal_attempt(Step& step, Time renewed_at, Time deadline) const {
  // A stock elector tries once in each retry period since its last renewal. While it would live, a call that
  // fails outright is tried at those same moments, so no opening that it would use is missed.
  const Duration period = timings_.retry_period;
  const bool is_refused = calls_.last_outcome() == Outcome::unreachable;
  const bool keeps_step = settings_.policy().paces_like_stock && !calls_.writing() &&
                          is_silence(calls_.last_outcome()) && renewed_at <= attempted_at_ &&
                          attempted_at_ < deadline + period;
  const Duration in_step = keeps_step ? period - (attempted_at_ - renewed_at) % period : 0s;

  // Attempts come closer together as the deadline nears, so that an outage may end as late as possible.
  Duration interval = std::min(keeps_step ? in_step : calls_.hedge_delay(),
                               std::max(shortest_interval(), (deadline - attempted_at_) / 2));
  if (step.due_or_wake(deadline)) {
    // A refused connection costs the API server nothing, so it is tried more often, for a minute. Not in
    // proxy mode, where a load balancer must see no more attempts than the controller would make by itself.
    // The jitter keeps attempts from falling into step with a fault that comes and goes.
    // Stock's own come a little late, since it waits from each reply.
    const Duration lag = period / 16;
    const bool eager = is_refused && attempted_at_ < deadline + 1min && !settings_.policy().paces_like_stock;
    interval = eager ? shortest_interval() : keeps_step ? std::min(in_step + lag, period) : period + jitter_;
    if (settings_.policy().paces_like_stock)
      interval = std::max(interval, calls_.spare_stalled_server_until() - attempted_at_);
  }
  return std::max(calls_.writing() ? reply_awaited_until_ : long_ago, after_last_attempt(interval));
}

Time WritePacing::last_attempts_from(Time deadline) const {
  return deadline - std::min(3 * timings_.retry_period, timings_.renew_deadline / 2);
}

// A renewal is sent when the one before is answered, so a permit must outlast two round trips. A new
// connection, or a conflict, doubles that. The steps are thirds of a duration, so the Lease seldom changes.
Duration WritePacing::wanted_duration(Time now) const {
  using std::chrono::seconds;
  const Duration usual = timings_.written_duration();
  const Duration needed = timings_.margin() + 4 * calls_.lasting_latency();
  if (needed <= usual || now < stock_holder_seen_at_ + stock_holder_memory) return usual;
  const Duration step = std::chrono::ceil<seconds>(usual / 3);
  const Duration longest = std::chrono::floor<seconds>(timings_.max_lease_duration);
  return std::max(usual, std::min(step * ((needed + step - 1ns) / step), longest));
}

// The round trip is measured here too, because the watch may bring a write back before its reply does.
bool WritePacing::is_too_short(Time now, Time sent, Time deadline) {
  const bool too_short = deadline - now < now - sent;
  if (too_short) calls_.measure(sent, now);
  return too_short;
}

}  // namespace leasekeeper
