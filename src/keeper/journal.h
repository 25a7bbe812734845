#pragma once

#include <deque>

#include "base/text.h"
#include "core/reporting/decision.h"

namespace leasekeeper::keeper {

// Logs each decision, and remembers the recent ones for /status.
class Journal {
 public:
  static constexpr std::size_t remembered = 50;

  struct Entry {
    WallTime time;
    Decision decision;
  };

  void record(Decision decision);
  const std::deque<Entry>& recent() const { return recent_; }

 private:
  std::deque<Entry> recent_;
};

}  // namespace leasekeeper::keeper
