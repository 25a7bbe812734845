#include "core/lease_feed.h"

#include <utility>

namespace leasekeeper {
namespace {

// Each watch lasts up to twice this, so that a crowd does not come back all at once.
constexpr Duration shortest_watch = 5min;
constexpr Duration denied_watch_interval = 1min;

}  // namespace

void LeaseFeed::advance(Step& step, bool holding, Time not_before) {
  keep_watching(step);
  if (!step.due(std::max(next_read(holding), not_before))) return;
  last_read_ = step.now;
  contact_.send(step, std::nullopt);
  step.due(next_read(holding));
}

Time LeaseFeed::next_read(bool holding) const {
  if (!fresh()) return last_read_ + std::min(contact_.patience(), timings_.retry_period);
  if (holding) return never;
  const Time poll = last_read_ + timings_.retry_period;
  // An open watch outlives a lost right, so only a read can tell that the right is back.
  const bool trusts_watch = watching() && contact_.last_outcome() != Outcome::denied;
  return trusts_watch ? std::max(poll, watch_heard_ + timings_.retry_period * 3 / 2) : poll;
}

void LeaseFeed::keep_watching(Step& step) {
  // A watch has no heartbeat. It is taken for dead when it fails to bring what we learnt in another way.
  bool died = false;
  if (watching() && view_.version() > watch_version_) {
    watch_behind_since_ = std::min(watch_behind_since_, step.now);
    died = step.due(watch_behind_since_ + 2 * timings_.retry_period + 2 * contact_.latency());
    if (died) drop_watch(step);
  }

  if (watching() || !view_.record() || !fresh() || contact_.in_doubt(step.now)) return;
  if (!step.due(std::max(next_watch_, contact_.retry_after()))) return;
  watch_version_ = view_.version();
  watch_heard_ = contact_.last_news();
  watch_behind_since_ = never;
  next_watch_ = step.now + timings_.retry_period;
  watch_ = step.send(Watch{.version = watch_version_,
                           .timeout = shortest_watch + step.random_up_to(shortest_watch),
                           .fresh_connection = died});
}

bool LeaseFeed::on_event(Time now, const WatchEvent& event) {
  if (event.id != watch_) return false;
  watch_version_ = event.record.version;
  watch_heard_ = now;
  watch_behind_since_ = never;
  contact_.on_news(now);
  return true;
}

void LeaseFeed::on_watch_end(Step& step, const Answer& answer) {
  if (answer.id != watch_) return;
  watch_ = 0;
  if (answer.reply.outcome == Outcome::denied) {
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

void LeaseFeed::on_conflict() {
  if (!std::exchange(stale_, true)) last_read_ = long_ago;
}

}  // namespace leasekeeper
