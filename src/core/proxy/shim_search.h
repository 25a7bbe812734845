#pragma once

#include "core/safety/shim_link.h"

namespace leasekeeper {

// In the hook form the controller runs whether or not its shim does, and must not be kept from leading for
// that. But calls may also come from what is left of a former leader, whose writes must stay refused.
class ShimSearch {
 public:
  ShimSearch(const Settings& settings, const ShimLink& shim) : settings_(settings), shim_(shim) {}

  // True while the controller goes on calling, and no shim comes.
  bool finds_none(Wakeup& step, Time called_at) {
    constexpr Duration longest_hook = 5s;
    constexpr Duration late_news = 1s;  // from the relay, of a controller that has gone
    if (shim_.connected() || settings_.form != Form::hook || leader_may_remain()) {
      seen_at_ = step.now;
      due_at_ = never;
    } else if (called_at > seen_at_ + late_news) {
      due_at_ = std::min(due_at_, called_at + longest_hook);
    }
    return step.due_or_wake(due_at_);
  }

  bool leader_may_remain() const {
    return settings_.form == Form::hook && !settings_.observe_only && shim_.left_a_leader();
  }

 private:
  const Settings& settings_;
  const ShimLink& shim_;
  Time seen_at_ = long_ago;
  Time due_at_ = never;
};

}  // namespace leasekeeper
