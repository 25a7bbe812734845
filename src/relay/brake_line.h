#pragma once

#include <array>
#include <deque>

#include "core/actions.h"

namespace leasekeeper::relay {

// Where the controller's requests wait under a Brake, in order. Watches and Lease calls never come here.
struct BrakeLine {
  static constexpr Duration longest_wait = 15s;  // as in the API server's own queues, and then a 429 likewise

  // A FlowSchema may send reads and writes to different levels.
  std::string& level_of(bool writes) { return levels.at(writes ? 1 : 0); }
  bool is_on() const { return !brake.priority_level.empty(); }
  bool is_full() const { return is_on() && unanswered >= brake.most_at_once; }
  bool holds(bool writes) {
    return (is_full() || !waiting.empty()) && level_of(writes) == brake.priority_level;
  }

  Brake brake;
  std::deque<std::uint64_t> waiting;  // calls, by number
  int unanswered = 0;
  std::array<std::string, 2> levels;  // as the last replies named them
};

}  // namespace leasekeeper::relay
