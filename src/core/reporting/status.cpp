// What a replica reports: to the kubelet and to people. Nothing here changes what it does.
#include <set>

#include "core/replica.h"

namespace leasekeeper {

std::vector<Problem> Replica::problems(Time now) const {
  using Reason = Problem::Reason;
  std::vector<Problem> found;
  leadership_->add_problems(now, found);
  supervisor_.restarter.add_problems(now, found);
  if (const auto& budget = supervisor_.budget(); budget.in_crash_loop(now)) {
    found.push_back({Reason::crash_loop, describe_failures(budget.recent_failures(now)) +
                                             "; read its output, and roll back if it has just changed"});
  }
  if (shim_.report().state == ControllerState::paused) {
    found.push_back(
        {Reason::paused,
         now < shim_.report().until
             ? "the controller is paused on request, or to take load off the API server"
             : "the controller is paused until its Lease is renewed, and then carries on by itself"});
  }
  // One for each reason, the first that was found.
  std::set<Reason> seen;
  std::erase_if(found, [&](const Problem& problem) { return !seen.insert(problem.reason).second; });
  return found;
}

void Replica::announce_problems() {
  for (auto& [reason, message] : problems(step_.now)) {
    // These two are announced as they happen.
    if (reason == Problem::Reason::lease_refused || reason == Problem::Reason::paused ||
        announced_[reason] == message)
      continue;
    announced_[reason] = message;
    using Kind = Decision::Kind;
    step_.decide(reason == Problem::Reason::crash_loop    ? Kind::crash_loop
                 : reason == Problem::Reason::unprotected ? Kind::unprotected
                                                          : Kind::blocked,
                 std::move(message));
  }
}

Status Replica::status(Time now) const {
  Status status{.why_not_ready = why_not_serving(),
                .draining = supervisor_.restarter.is_draining(),
                .api_works = pressure_.calls().last_answer() > long_ago && pressure_.api_works(now),
                .wants_eviction = supervisor_.budget().wants_eviction(),
                .pressure = pressure_.level(),
                .state = shim_.report().state,
                .pid = shim_.report().pid,
                .restarts_in_a_row = supervisor_.budget().in_a_row(),
                .controller_throttled = findings_.context().throttled_requests,
                .problems = problems(now),
                .finding = findings_.finding()};
  leadership_->describe(now, status);
  if (settings_.ready_when == ReadyWhen::leading && !status.leading)
    status.why_not_ready = "it does not lead, and --ready-when is leading";
  if (leave_by_) status.why_not_ready = "leasekeeper is shutting down";
  status.ready = status.why_not_ready.empty();
  return status;
}

std::string_view Replica::why_not_serving() const {
  const auto state = shim_.report().state;
  if (state == ControllerState::absent) return "no shim has connected";
  if (state == ControllerState::paused) return "the controller is paused";
  if (state != ControllerState::running) return "the controller is not running";
  if (supervisor_.restarter.is_draining()) return "it drains before a restart";
  return findings_.seen().probes.ready() ? "" : "the controller does not pass its probe";
}

}  // namespace leasekeeper
