// The hook form's keeper, when a leader's shim has gone and the controller's calls go on.
#include <doctest/doctest.h>

#include <utility>

#include "core/replica.h"

namespace leasekeeper {
namespace {

struct HookedLeader {
  HookedLeader() {
    const Term term{"a", "uid", 1};
    step(LeaseMemory{term, {{{"default", "controller"}, 15s, true, {}, "", term}}});
    step(Report{.term = term, .until = now + 10s, .state = ControllerState::running, .process = 1});
    answer_calls();
    REQUIRE(replica.term());
  }

  void step(const Event& event) {
    for (const auto& action : replica.step(now, event)) {
      if (const auto* changed = std::get_if<WriteGate>(&action)) gate = *changed;
      if (const auto* call = std::get_if<Call>(&action)) calls.push_back(*call);
    }
    if (gate.drain != std::exchange(drained, gate.drain) && gate.drain != 0) step(WritesDrained{gate.drain});
  }

  // Reads find the leader's term, and writes fail. Returns whether one was a release.
  bool answer_calls() {
    bool released = false;
    for (const auto& call : std::exchange(calls, {})) {
      released |= call.write && call.write->holder.empty();
      const LeaseRecord record{.uid = "uid", .version = 1, .holder = "a", .duration = 15s, .term = 1};
      step(Answer{call.id, call.write ? LeaseReply{} : LeaseReply{Outcome::ok, record}});
    }
    return released;
  }

  bool releases_within(Duration duration) {
    bool released = false;
    for (const Time end = now + duration; now < end; now += 500ms) {
      step(RelayTraffic{.requests = 1});
      released |= answer_calls();
    }
    return released;
  }

  void confirm_empty_container() {
    step(Report{.state = ControllerState::stopped, .process = 1, .quitting = unknown_status});
    step(ShimLost{});
  }

  Time now = Time() + 1h;
  Replica replica{{.identity = "keeper", .form = Form::hook, .guard = {.mode = Mode::proxy}},
                  {[count = 0](Time) mutable { return std::to_string(++count); },
                   [](std::string_view) { return std::optional<Time>(); }},
                  1};
  WriteGate gate;
  std::uint64_t drained = 0;
  std::vector<Call> calls;
};

TEST_CASE("lost shim: writes are refused until the former leader's container is seen to be empty") {
  HookedLeader leader;
  leader.step(ShimLost{});
  CHECK_FALSE(leader.releases_within(1min));
  CHECK(leader.gate.admit_until < leader.now);
  const auto problems = leader.replica.status(leader.now).problems;
  REQUIRE(problems.size() == 1);
  CHECK(problems[0].message.find("writes are refused") != std::string::npos);

  leader.confirm_empty_container();
  CHECK(leader.replica.status(leader.now).problems.empty());
  CHECK(leader.gate.admit_until == never);
}

TEST_CASE("lost shim: connections are closed only up to when the former leader is known to have gone") {
  HookedLeader leader;
  SUBCASE("its shim says that it has gone") {
    const Time gone_at = leader.now;
    leader.confirm_empty_container();
    leader.now += 5s;
    leader.step(Report{.state = ControllerState::stopped});  // as every shim begins
    leader.step(Report{.state = ControllerState::running, .process = 1});
    CHECK(leader.gate.gone_at == gone_at);
  }
  SUBCASE("only the next container's shim shows it") {
    leader.step(ShimLost{});
    leader.now += 5s;
    leader.step(RelayTraffic{.requests = 1});
    CHECK(leader.gate.gone_at == long_ago);
    leader.step(Report{.state = ControllerState::stopped});
    CHECK(leader.gate.gone_at == leader.now);
  }
  CHECK(leader.gate.admit_until == never);
}

TEST_CASE("lost shim: a release that is still owed is dropped once the controller elects by itself") {
  HookedLeader leader;
  leader.confirm_empty_container();
  CHECK(leader.releases_within(10s));
  CHECK_FALSE(leader.releases_within(1min));
}

}  // namespace
}  // namespace leasekeeper
