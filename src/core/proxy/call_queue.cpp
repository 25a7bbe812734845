#include "core/proxy/call_queue.h"

#include <utility>

namespace leasekeeper {

// One new connection does for all. A handshake for each late call would make the rest later still.
void CallQueue::on_sent(Time now, Call& call, Duration retry_period) {
  round_ = std::min(round_, retry_period);
  call.is_queued = true;
  call.fresh_connection = std::exchange(doubts_connections_, false);
  under_way_.emplace(call.id, now);
}

void CallQueue::on_answer(Time now, CallId id, Outcome outcome) {
  const auto call = under_way_.extract(id);
  if (outcome == Outcome::unreachable) unreachable_at_ = now;
  if (is_silence(outcome)) return;
  unreachable_at_ = never;
  if (call) {
    last_latency_ = now - call.mapped();
    slower_since_ = last_latency_ <= latency_ ? never : std::min(slower_since_, now);
    latency_ = std::min(latency_, last_latency_);
    if (last_latency_ > slowest_.latency) {
      slowest_ = {last_latency_, now};
    } else if (call.mapped() >= slowest_.answered_at) {
      slowest_.total_since += last_latency_;
      ++slowest_.calls_since;
    }
  }
  // The server answers a later call, so one that has waited for this long may be on a dead connection.
  const Time overdue = now - last_latency_ - round_ / 2;
  while (!under_way_.empty() && under_way_.begin()->first < id && under_way_.begin()->second < overdue) {
    under_way_.erase(under_way_.begin());
    doubts_connections_ = true;
  }
}

// The late replies that end a stall say nothing of the next ones, so they count only as far as those are late
// too: either all of them, or on average, as when only writes are slow.
void CallQueue::advance(Step& step, const Situation& situation) {
  if (!situation.main_is_unanswered && step.due_or_wake(unreachable_at_ + round_)) unreachable_at_ = never;
  const bool is_behind = situation.is_waited_for && unreachable_at_ == never;
  if (!is_behind) {
    slower_since_ = never;
    slowest_ = {};
  }
  if (latency_ < last_latency_ && step.due_or_wake(slower_since_ + latency_ * 3 / 2 + 20ms)) {
    latency_ = std::min(last_latency_, step.now - slower_since_);
    step.wake_at(slower_since_ + latency_ * 3 / 2 + 20ms);
  }
  if (latency_ == last_latency_) slower_since_ = never;
  const auto for_latency = [&](Duration latency) {
    return 1 + latency * static_cast<int>(situation.leases) / round_;
  };
  // The mean of a few calls may be that of another stall, so each call adds one at most.
  const auto calls = slowest_.calls_since;
  const auto for_mean = calls == 0 ? 0 : std::min(for_latency(slowest_.total_since / calls), calls);
  const std::size_t needed = std::max(for_latency(latency_), for_mean);
  most_at_once_ = std::max(needed, is_behind ? most_at_once_ : least_at_once);
}

}  // namespace leasekeeper
