#include "soak/checker.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace leasekeeper::soak {
namespace {

// Times count from the start of the story. The Lease lasts 4 s, and the deadline is 2.5 s.
struct Story {
  void note(const std::string& replica, pid_t pid, Duration when, const std::string& event) {
    entries.push_back({Time(when), event, pid, pid, replica});
  }

  void works(const std::string& replica, pid_t pid, Duration from, Duration to) {
    const auto same = [&](const support::Entry& entry) { return entry.pid == pid; };
    if (std::none_of(entries.begin(), entries.end(), same)) note(replica, pid, from, "start");
    for (Duration when = from; when <= to; when += 100ms) note(replica, pid, when, "work");
  }

  void fault(const std::string& victim, Effect effect, Duration from, Duration to) {
    disturbances.push_back({"a fault", victim, effect, {Time(from), Time(to)}});
  }

  Verdict verdict(Duration silence_at_the_end = 0s) {
    std::stable_sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.time < b.time; });
    History history;
    for (const auto& entry : entries) history.add(entry);
    return check(history, disturbances, support::quarter_timings, entries.back().time + silence_at_the_end);
  }

  std::vector<support::Entry> entries;
  Disturbances disturbances;
};

TEST_CASE_FIXTURE(Story, "a deposed controller that wakes is an overlap, whatever the fault") {
  works("a", 1, 0s, 10s);
  fault(everyone, Effect::controller, 8s, 20s);
  works("b", 2, 12s, 15s);
  CHECK(verdict().overlaps.empty());
  SUBCASE("its main process") { note("a", 1, 20s, "work"); }
  SUBCASE("its child") { entries.push_back({Time(20s), "work", 7, 1, "a"}); }
  CHECK(verdict().overlaps.size() == 1);
}

TEST_CASE_FIXTURE(
    Story,
    "a restore excuses only a leader that was cut off at the backup, and slept through the next term") {
  works("a", 1, 0s, 10s);
  disturbances.push_back({restore_of_etcd, everyone, Effect::controller, {Time(9s), Time(30s)}});
  works("b", 2, 12s, 15s);
  works("a", 1, 29s, 35s);
  int erased = 0;
  SUBCASE("cut off before the backup") {
    fault("a", Effect::renewals, 8s, 20s);
    erased = 1;
  }
  SUBCASE("cut off after it") { fault("a", Effect::renewals, 9500ms, 20s); }
  SUBCASE("at work beside its successor") {
    fault("a", Effect::renewals, 8s, 20s);
    note("a", 1, 13s, "work");
  }
  CHECK(verdict().erased_terms == erased);
  CHECK(std::ssize(verdict().overlaps) == 1 - erased);
}

TEST_CASE_FIXTURE(Story, "client-go is blamed for an overlap only once its Lease has run out") {
  works(client_go, 1, 0s, 20s);
  for (Duration when = 0s; when <= 10s; when += 500ms) note(client_go, 1, when, "renewed");
  std::size_t overruns = 1;
  SUBCASE("after the expiry") { works("a", 2, 14s, 30s); }
  SUBCASE("after it gave up") {
    note(client_go, 1, 13s, "gave-up");
    works("a", 2, 13100ms, 30s);
  }
  SUBCASE("too soon") {
    works("a", 2, 13s, 30s);
    overruns = 0;
  }
  CHECK(verdict().client_go_overruns.size() == overruns);
  CHECK(verdict().overlaps.size() == 1 - overruns);
}

TEST_CASE_FIXTURE(Story, "client-go is blamed for a restart only as it ends, in that controller's term") {
  works("a", 2, 14s, 20s);
  works("a", 3, 21s, 30s);
  int released = 0;
  SUBCASE("as it ends") {
    works(client_go, 1, 0s, 20s);
    released = 1;
  }
  SUBCASE("long after") { works(client_go, 1, 0s, 15s); }
  SUBCASE("as it is continued") {
    works(client_go, 1, 0s, 10s);
    fault(client_go, Effect::controller, 10s, 20s);
    released = 1;
  }
  SUBCASE("long after it was continued") {
    works(client_go, 1, 0s, 10s);
    fault(client_go, Effect::controller, 10s, 18s);
  }
  CHECK(verdict().released_by_client_go == released);
  CHECK(std::ssize(verdict().needless_restarts) == 1 - released);
}

TEST_CASE_FIXTURE(Story, "a controller that runs into client-go's term is an overlap") {
  works("a", 1, 0s, 10s);
  works(client_go, 2, 9s, 20s);
  CHECK(verdict().overlaps.size() == 1);
}

TEST_CASE_FIXTURE(Story, "a restart needs a fault that explains it") {
  works("a", 1, 0s, 20s);
  works("b", 2, 24s, 30s);
  std::size_t needless = 1;
  SUBCASE("none") {}
  SUBCASE("another replica's") { fault("c", Effect::controller, 20s, 21s); }
  SUBCASE("an old one") { fault("a", Effect::controller, 5s, 6s); }
  SUBCASE("a short partition") { fault("a", Effect::renewals, 19s, 20s); }
  SUBCASE("a long outage for all") { fault(everyone, Effect::renewals, 18s, 24s); }
  SUBCASE("a long partition") {
    fault("a", Effect::renewals, 18s, 24s);
    needless = 0;
  }
  SUBCASE("a kill") {
    fault("a", Effect::controller, 20s, 20s);
    needless = 0;
  }
  CHECK(verdict().needless_restarts.size() == needless);
}

TEST_CASE_FIXTURE(Story, "losing the Lease to client-go after an outage is counted apart") {
  works("a", 1, 0s, 20s);
  works(client_go, 2, 24s, 30s);
  CHECK(verdict().needless_restarts.size() == 1);
  fault(everyone, Effect::renewals, 18s, 24s);
  CHECK(verdict().needless_restarts.empty());
  CHECK(verdict().lost_to_client_go == 1);
}

TEST_CASE_FIXTURE(Story, "the time to recover counts only while no fault is in force") {
  works("a", 1, 0s, 10s);
  works("a", 1, 70s, 80s);
  CHECK(verdict().failures_to_recover.size() == 1);
  fault(everyone, Effect::renewals, 8s, 69s);
  CHECK(verdict().failures_to_recover.empty());
  CHECK(verdict().recoveries == std::vector<Duration>{1s});
  CHECK(verdict(recovery_limit).failures_to_recover.size() == 1);
}

}  // namespace
}  // namespace leasekeeper::soak
