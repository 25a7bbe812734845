#include "core/proxy/braking.h"

#include <doctest/doctest.h>

namespace leasekeeper {
namespace {

// A renewal is late, and nine of the controller's requests are unanswered.
struct Crowded {
  void tick(Duration time) {
    step.actions.clear();
    step.begin(step.now + time);
    braking.on_traffic(step.now, traffic);
    advance();
  }

  void advance() {
    braking.advance(step, renewals);
    for (const auto& action : step.actions) {
      if (const auto* sent = std::get_if<Brake>(&action)) brake = *sent;
    }
  }

  void answer_probe(Duration after) {
    tick(0s);
    step.begin(step.now + after);
    braking.on_answer(step, {step.last_call, {Outcome::ok}});
    advance();
  }

  void renew() {
    renewals = {step.now, false, "level"};
    tick(2s);
  }

  Crowded() { step.begin(Time{} + 1h); }

  Settings settings;
  Step step{{}, 1};
  Braking braking{settings};
  RelayTraffic traffic{.priority_level = "level", .unanswered = 9, .braked = 1};
  Braking::Renewals renewals{Time{}, true, "level"};
  Brake brake;
};

TEST_CASE_FIXTURE(Crowded,
                  "brake: it holds everything until the renewal is through, and ends when nothing waits") {
  answer_probe(10ms);
  CHECK(brake == Brake{"level", 1});
  traffic.unanswered = 4;
  renew();
  CHECK(brake.most_at_once == 4);
  renew();
  CHECK(brake.most_at_once == 5);
  traffic.braked = 0;
  for (int round = 0; round < 3; ++round) renew();
  CHECK(brake == Brake{});
}

TEST_CASE_FIXTURE(Crowded, "brake: it is not put on where it cannot help") {
  Duration probe_takes = 10ms;
  SUBCASE("the Lease has a level of its own") { renewals.priority_level = "other"; }
  SUBCASE("the whole server is slow") { probe_takes = settings.slow_latency; }
  SUBCASE("the controller is not busy") { traffic.unanswered = 1; }
  SUBCASE("the keeper only observes") { settings.observe_only = true; }
  answer_probe(probe_takes);
  CHECK(brake == Brake{});
}

TEST_CASE_FIXTURE(Crowded,
                  "brake: it comes off if the renewal is late with nothing ahead of it, and stays off") {
  answer_probe(10ms);
  traffic.unanswered = 1;
  for (int second = 0; second < 7; ++second) tick(1s);
  CHECK(brake == Brake{});
  traffic.unanswered = 9;
  answer_probe(10ms);
  CHECK(brake == Brake{});
}

}  // namespace
}  // namespace leasekeeper
