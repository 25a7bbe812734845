#include "core/proxy/dead_connections.h"

#include <doctest/doctest.h>

namespace leasekeeper {
namespace {

// The API server has been away for ten seconds.
struct AfterOutage {
  AfterOutage() {
    step.begin(Time{} + 1h);
    pressure.follow(&calls);
    call(Outcome::ok);
    for (int second = 0; second < 10; ++second) call(Outcome::unreachable);
    REQUIRE(is_away);
  }

  void call(Outcome outcome) {
    step.actions.clear();
    step.begin(step.now + 1s);
    calls.send(step, std::nullopt);
    calls.finish(step, {step.last_call, {outcome}});
    pressure.on_lease_call(step.now, step.now, outcome);
    pressure.advance(step, true);
    connections.advance(step, pressure);
    for (const auto& action : step.actions) {
      if (const auto* away = std::get_if<ServerAway>(&action)) is_away = away->away;
      checks += std::holds_alternative<CheckConnections>(action) ? 1 : 0;
    }
  }

  Settings settings;
  Step step{{}, 1};
  LeaseCalls calls{settings.timings};
  Pressure pressure{settings};
  DeadConnections connections{settings};
  bool is_away = false;
  int checks = 0;
};

TEST_CASE_FIXTURE(AfterOutage,
                  "dead connections: watches wait while an API server that has just started refuses") {
  for (int second = 0; second < 3; ++second) call(Outcome::denied);
  CHECK(is_away);
  CHECK(checks == 0);
  SUBCASE("until it serves") { call(Outcome::ok); }
  SUBCASE("but not for long") {
    for (int second = 0; second < 10; ++second) call(Outcome::denied);
  }
  CHECK_FALSE(is_away);
  CHECK(checks == 1);
}

TEST_CASE_FIXTURE(
    AfterOutage,
    "dead connections: however long the Lease lasts, a check holds the next one up for 15 s at most") {
  settings.timings.lease_duration = 60s;
  call(Outcome::ok);
  REQUIRE(checks == 1);
  step.begin(step.now + 1s);
  calls.send(step, std::nullopt);  // which is never answered
  for (int second = 1; second < 14; ++second) call(Outcome::ok);
  CHECK(checks == 1);
  call(Outcome::ok);
  CHECK(checks == 2);
}

}  // namespace
}  // namespace leasekeeper
