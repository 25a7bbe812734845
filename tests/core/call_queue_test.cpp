#include "core/proxy/call_queue.h"

#include <doctest/doctest.h>

namespace leasekeeper {
namespace {

// 256 Leases, each with one call to make.
struct Queued {
  void advance(Time now) {
    step.begin(now);
    queue.advance(step, {256, sent < 256, main_is_unanswered});
    while (sent < 256 && queue.has_room()) {
      Call call{.id = ++sent};
      queue.on_sent(now, call, 2s);
      answers.emplace(now + latency(sent), sent);
      new_connections += call.fresh_connection ? 1 : 0;
    }
    most_at_once = std::max(most_at_once, answers.size());
  }

  void answer_all() {
    for (advance(step.now); !answers.empty();) {
      const Time next = std::min(step.next(), answers.begin()->first);
      if (next == answers.begin()->first)
        queue.on_answer(next, answers.extract(answers.begin()).mapped(), Outcome::ok);
      advance(next);
    }
  }

  Step step{{}, 1};
  CallQueue queue;
  std::function<Duration(CallId)> latency = [](CallId) { return 5ms; };
  std::multimap<Time, CallId> answers;
  bool main_is_unanswered = false;
  CallId sent = 0;
  std::size_t most_at_once = 0;
  int new_connections = 0;
};

TEST_CASE_FIXTURE(Queued, "call queue: a quick server gets two calls at once, also after a stall") {
  SUBCASE("calm") {}
  SUBCASE("after a stall") {
    latency = [](CallId id) { return id <= 2 ? 20000ms : 5ms; };
  }
  answer_all();
  CHECK(most_at_once == 2);
}

TEST_CASE("call queue: nor does it get more after a stall that begins amid a round") {
  for (CallId first_stalled = 2; first_stalled < 250; ++first_stalled) {
    INFO("from call ", first_stalled);
    Queued queued;
    queued.latency = [&](CallId id) -> Duration {
      const bool stalls = id == first_stalled || id == first_stalled + 1;
      return stalls ? Time{} + 20s - queued.step.now : std::chrono::milliseconds(2 + id % 5);
    };
    queued.answer_all();
    REQUIRE(queued.most_at_once == 2);
  }
}

TEST_CASE_FIXTURE(Queued, "call queue: a second stall right after the first adds only a few") {
  latency = [](CallId id) { return id <= 2 ? 4000ms : id == 5 || id == 6 ? 3000ms : 5ms; };
  answer_all();
  CHECK(most_at_once <= 32);
}

TEST_CASE_FIXTURE(Queued, "call queue: a slow one gets as many as it takes to renew in time") {
  SUBCASE("every call") {
    latency = [](CallId) { return 500ms; };
  }
  SUBCASE("writes, between quick reads") {
    latency = [](CallId id) { return id % 2 == 0 ? 300ms : 5ms; };
  }
  SUBCASE("those, from amid a round") {
    latency = [](CallId id) { return id > 20 && id % 2 == 0 ? 300ms : 5ms; };
  }
  answer_all();
  CHECK(step.now.time_since_epoch() / 1ms < 4000);
}

TEST_CASE_FIXTURE(Queued, "call queue: calls on dead connections make way once a later one is answered") {
  advance(Time{});
  queue.on_answer(Time{} + 2s, 1000, Outcome::ok);
  advance(Time{} + 2s);
  CHECK(sent == 4);
  CHECK(new_connections == 1);
}

TEST_CASE_FIXTURE(Queued,
                  "call queue: a refusal closes it for a round, or while the main Lease's calls fail too") {
  advance(Time{});
  queue.on_answer(Time{}, 1, Outcome::unreachable);
  advance(Time{} + 1s);
  CHECK(sent == 2);
  main_is_unanswered = true;
  advance(Time{} + 10s);
  CHECK(sent == 2);
  main_is_unanswered = false;
  advance(Time{} + 10s);
  CHECK(sent == 3);
}

}  // namespace
}  // namespace leasekeeper
