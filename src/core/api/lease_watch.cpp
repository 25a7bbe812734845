#include "core/api/lease_watch.h"

#include <utility>

namespace leasekeeper {
namespace {

// Each watch lasts up to twice this, so that a crowd does not come back all at once.
constexpr Duration shortest_watch = 5min;
constexpr Duration denied_watch_interval = 1min;

}  // namespace

void LeaseWatch::advance(Step& step, bool holding, Time not_before) {
  if (!step.due_or_wake(std::max(next_read(holding), not_before))) return;
  last_read_ = step.now;
  jitter_ = step.random_up_to(timings_.retry_period * 6 / 5);
  calls_.send(step, std::nullopt);
  step.wake_at(next_read(holding));
}

Time LeaseWatch::next_read(bool holding) const {
  if (!fresh()) return last_read_ + std::min(calls_.hedge_delay(), timings_.retry_period);
  if (holding) return never;
  // In an outage a standby polls as seldom, and as irregularly, as client-go's does.
  const bool is_away = is_silence(calls_.last_outcome());
  Time poll = last_read_ + timings_.retry_period;
  if (paces_like_stock_)
    poll = std::max(poll + (is_away ? jitter_ : 0s), calls_.spare_stalled_server_until());
  // An open watch outlives a lost permission, so only a read can tell that the permission is back.
  const bool trusts_watch = watching() && !is_refusal(calls_.last_outcome());
  return trusts_watch ? std::max(poll, watch_heard_ + timings_.retry_period * 3 / 2) : poll;
}

void LeaseWatch::keep_watching(Step& step, bool is_wanted) {
  if (!is_wanted) return drop_watch(step);
  // A watch has no heartbeat. It is taken for dead when it fails to bring what we learnt in another way.
  bool died = false;
  if (watching() && view_.version() > watch_version_) {
    watch_behind_since_ = std::min(watch_behind_since_, step.now);
    died = step.due_or_wake(watch_behind_since_ + 2 * timings_.retry_period + 2 * calls_.latency());
    if (died) drop_watch(step);
  }

  if (watching() || !view_.record() || !fresh() || calls_.failing(step.now)) return;
  if (!step.due_or_wake(std::max(next_watch_, calls_.retry_after()))) return;
  watch_version_ = view_.version();
  watch_heard_ = calls_.last_success();
  watch_behind_since_ = never;
  next_watch_ = step.now + timings_.retry_period;
  watch_ = step.send(Watch{.version = watch_version_,
                           .timeout = shortest_watch + step.random_up_to(shortest_watch),
                           .fresh_connection = died,
                           .lease = calls_.lease()});
}

bool LeaseWatch::on_event(Time now, const WatchEvent& event) {
  if (event.id != watch_) return false;
  watch_version_ = event.record.version;
  watch_heard_ = now;
  watch_behind_since_ = never;
  calls_.on_success(now);
  return true;
}

void LeaseWatch::on_watch_end(Step& step, const Answer& answer) {
  if (answer.id != watch_) return;
  watch_ = 0;
  if (is_refusal(answer.reply.outcome)) {
    next_watch_ = step.now + denied_watch_interval;
    if (!std::exchange(watch_denied_, true)) {
      step.decide(Decision::Kind::waiting,
                  "polling the Lease, which makes handovers slower: " + answer.reply.error);
    }
  } else if (answer.reply.outcome != Outcome::ok) {
    next_watch_ = step.now + std::clamp(answer.reply.retry_after, timings_.retry_period,
                                        timings_.retry_period + denied_watch_interval);
  }
}

void LeaseWatch::on_conflict() {
  if (!std::exchange(stale_, true)) last_read_ = long_ago;
}

}  // namespace leasekeeper
