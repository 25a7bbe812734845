#include "keeper/call_queue.h"

#include <doctest/doctest.h>

#include <set>
#include <utility>

namespace leasekeeper::keeper {
namespace {

struct Queued {
  Queued() {
    for (CallId id = 1; id <= 256; ++id) queue.add(now, id, [this, id] { under_way.insert(id); });
  }

  // Returns the most calls that were under way at once.
  std::size_t answer_all(Duration latency) {
    std::size_t most = 0;
    while (!under_way.empty()) {
      most = std::max(most, under_way.size());
      now += latency;
      for (const CallId id : std::exchange(under_way, {})) queue.on_answer(now, id, true);
    }
    return most;
  }

  Time now;
  CallQueue queue;
  std::set<CallId> under_way;
};

TEST_CASE_FIXTURE(Queued, "call queue: a quick server gets two calls at once, and four after a stall") {
  SUBCASE("calm") { CHECK(answer_all(5ms) == 2); }
  SUBCASE("after a stall") {
    now += 20s;
    CHECK(answer_all(5ms) == 4);
  }
}

TEST_CASE_FIXTURE(Queued, "call queue: a slow one gets as many as it takes to renew in time") {
  answer_all(500ms);
  CHECK(now < Time{} + 4s);
}

TEST_CASE_FIXTURE(Queued, "call queue: calls on dead connections make way once a later one is answered") {
  now += 2s;
  queue.on_answer(now, 1000, true);
  CHECK(under_way.size() == 4);
}

}  // namespace
}  // namespace leasekeeper::keeper
