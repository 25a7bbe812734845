#include "core/restarts/turn.h"

#include <doctest/doctest.h>

#include <utility>

namespace leasekeeper {
namespace {

// The replica b, which wants to restart. Its clock always shows "noon".
struct Contender {
  Contender() { advance(); }

  void advance() {
    lock.advance(step, Turn::Need::take, {});
    for (const auto& action : std::exchange(step.actions, {})) {
      if (const auto* sent = std::get_if<Call>(&action)) call = *sent;
    }
  }

  // Answers the call that is under way, and waits for the next.
  void answer(const LeaseReply& reply) {
    lock.on_answer(step, {std::exchange(call, {}).id, reply});
    advance();
    if (call.id != 0) return;
    step.begin(step.next());
    advance();
  }

  // Whether it goes ahead while every read finds the lock held by `holder`, and every write succeeds.
  bool goes_ahead_beside(const std::string& holder, const std::string& since) {
    LeaseRecord record{.uid = "uid", .version = 1, .holder = holder, .duration = 5min, .acquire_time = since};
    for (const Time end = step.now + 1min; step.now < end && !lock.is_ours(step.now);) {
      if (call.write) record.holder = call.write->holder;
      if (call.write) record.acquire_time = call.write->acquire_time;
      answer({Outcome::ok, record});
    }
    return lock.is_ours(step.now);
  }

  Settings settings{.identity = "b", .guard = {.mode = Mode::always_on}};
  Step step{{[](Time) { return "noon"; }, [](std::string_view) { return Time(); }}, 1};
  Turn lock{settings};
  Call call;
};

TEST_CASE("restart lock: a claim that another replica made in the same microsecond is not ours") {
  Contender b;
  b.answer({Outcome::not_found});
  REQUIRE(b.call.write);
  b.answer({Outcome::conflict});
  CHECK_FALSE(b.goes_ahead_beside("a", "noon"));
}

TEST_CASE("restart lock: a claim whose reply was lost is ours") {
  Contender b;
  b.answer({Outcome::not_found});
  b.answer({Outcome::failed});
  CHECK(b.goes_ahead_beside("b", "noon"));
}

TEST_CASE("restart lock: after a refusal that does not last, it still waits for the holder") {
  Contender b;
  b.answer({Outcome::denied});
  CHECK_FALSE(b.goes_ahead_beside("a", "morning"));
}

TEST_CASE("restart lock: where it can be read but never written, the restart goes ahead") {
  Contender b;
  for (const Time end = b.step.now + 1min; b.step.now < end;)
    b.answer({b.call.write ? Outcome::denied : Outcome::not_found});
  CHECK(b.lock.is_ours(b.step.now));
}

}  // namespace
}  // namespace leasekeeper
