#include "keeper/call_queue.h"

#include <algorithm>
#include <utility>

namespace leasekeeper::keeper {
namespace {

constexpr Duration longest_wait = 1s;

}  // namespace

void CallQueue::add(Time now, CallId id, std::function<void()> start) {
  waiting_.emplace(id, std::move(start));
  advance(now);
}

void CallQueue::on_answer(Time now, CallId id, bool has_reply) {
  const auto call = under_way_.extract(id);
  if (call && has_reply) {
    // The late replies that end a stall say nothing of the next ones.
    const Duration latency = std::min(now - call.mapped(), std::exchange(last_latency_, now - call.mapped()));
    const auto needed = static_cast<std::size_t>(latency * std::ssize(waiting_) / longest_wait);
    most_at_once_ = needed > most_at_once_ ? std::min(needed, 2 * most_at_once_)
                    : waiting_.empty()     ? std::max(least_at_once, most_at_once_ - 1)
                                           : most_at_once_;
  }
  // The server answers, so a call that has waited for this long may be on a dead connection.
  if (has_reply)
    std::erase_if(under_way_, [&](const auto& one) {
      return one.second + longest_wait + last_latency_ < now && one.first < id;
    });
  advance(now);
}

void CallQueue::cancel(Time now, CallId id) {
  waiting_.erase(id);
  under_way_.erase(id);
  advance(now);
}

void CallQueue::advance(Time now) {
  while (!waiting_.empty() && under_way_.size() < most_at_once_) {
    const auto next = waiting_.extract(waiting_.begin());
    under_way_.emplace(next.key(), now);
    next.mapped()();
  }
}

}  // namespace leasekeeper::keeper
