#include <doctest/doctest.h>

#include <random>

#include "core/safety/process_permit.h"

namespace leasekeeper {
namespace {

constexpr Duration period = 2s;
constexpr Time deadline = Time{} + 100s;

// Electors that renew within `spread` of each other. They go on until the pause, as they do in an outage.
class Electors {
 public:
  Electors(int count, Duration spread, unsigned seed) {
    std::minstd_rand random(seed);
    const auto up_to = [&](Duration most) {
      return Duration(std::uniform_int_distribution<Duration::rep>(0, most.count())(random));
    };
    const Time first = deadline - 8s + up_to(period);
    for (int index = 0; index < count; ++index) expect(first + up_to(spread));
  }

  Time next_round() const { return *rounds_.begin(); }
  Duration distance_to_rounds(Time time) const { return std::min(time - last_round, next_round() - time); }

  void renew() {
    last_round = rounds_.extract(rounds_.begin()).value();
    leases.remove({{deadline, deadline}, last_round, period});
    expect(last_round + period);
  }

  Time run_until_paused(Time last_success = deadline - 8s) {
    while (next_round() < leases.stop_time(last_success, last_round)) renew();
    return leases.stop_time(last_success, last_round);
  }

  KeptLeases leases;
  Time last_round = long_ago;

 private:
  void expect(Time round) {
    rounds_.insert(round);
    leases.add({{deadline, deadline}, round, period});
  }

  std::multiset<Time> rounds_;
};

TEST_CASE("kept Leases: a pause at the deadline takes a wide gap between rounds, a second early at most") {
  struct Row {
    int count;
    Duration spread;
    Duration clearance;
  };
  for (const auto& row : {Row{1, 0s, 500ms}, Row{256, 800ms, 50ms}, Row{256, period, 7ms}}) {
    for (unsigned seed = 1; seed <= 100; ++seed) {
      INFO(row.count, " electors within ", row.spread / 1ms, " ms, seed ", seed);
      Electors electors(row.count, row.spread, seed * 7919);
      const Time paused = electors.run_until_paused();
      REQUIRE(paused <= deadline);
      REQUIRE(paused >= deadline - 1s);
      REQUIRE(electors.distance_to_rounds(paused) >= row.clearance);
    }
  }
}

TEST_CASE("kept Leases: while calls still succeed, many electors are paused at the last gap") {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    INFO("seed ", seed);
    REQUIRE(Electors(256, 800ms, seed * 7919).run_until_paused(deadline - 2s) >= deadline - 100ms);
  }
}

TEST_CASE("kept Leases: the pause does not move to a moment that has passed, nor end for a moment") {
  KeptLeases leases;
  for (int index = 0; index < 256; ++index)
    leases.add({{deadline, deadline}, deadline - 300ms + index * 5ms, period});
  ProcessPermit permit;
  permit.begin({}, 1);
  const Time long_before = deadline - 8s, lately = deadline - 3s;

  SUBCASE("it was only slow, until the wide gap had passed") {
    permit.advance(deadline - 1s, leases, false, lately);
    permit.advance(deadline - 200ms, leases, false, long_before);
    CHECK(permit.granted().until >= deadline - 200ms);
  }
  SUBCASE("a call succeeds just before the deadline") {
    permit.advance(deadline - 1s, leases, false, long_before);
    REQUIRE(permit.granted().until == deadline - 550ms);
    permit.advance(deadline - 520ms, leases, false, long_before);
    CHECK(permit.granted().until == deadline - 550ms);
    permit.advance(deadline - 50ms, leases, false, deadline - 50ms);
    CHECK(permit.granted().until == deadline - 550ms);
  }
}

TEST_CASE("kept Leases: a pause that can wait takes a wide gap too, and one comes within two periods") {
  for (const auto& [spread, least] : {std::pair(800ms, 100ms), std::pair(2000ms, 3ms)}) {
    for (unsigned seed = 1; seed <= 100; ++seed) {
      INFO("within ", spread / 1ms, " ms, seed ", seed);
      Electors electors(256, spread, seed * 7919);
      for (unsigned round = 0; round < 256 + seed * 2; ++round) electors.renew();
      const Time asked = electors.last_round;
      while (electors.next_round() - electors.last_round <= 2 * electors.leases.patient_clearance()) {
        electors.renew();
        REQUIRE(electors.last_round < asked + 2 * period);
      }
      REQUIRE(electors.leases.patient_clearance() >= least);
    }
  }
}

}  // namespace
}  // namespace leasekeeper
