#include "cli/commands.h"
#include "cli/lease_facts.h"
#include "cli/request.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

std::string keeper_of(const LeaseRecord& lease) {
  const auto keeper = reported(lease, annotation::keeper);
  const auto term = std::to_string(lease.term) + ":";
  return keeper.starts_with(term) ? keeper.substr(term.size()) : "";
}

// A proxied controller may come back under a new name, and two on one host may have the same.
bool is_same_replica(const LeaseRecord& before, const LeaseRecord& after) {
  return keeper_of(before).empty() ? before.holder == after.holder : keeper_of(before) == keeper_of(after);
}

int step_down(const Arguments& arguments) {
  Request request(arguments, "step-down");
  request.require_leasekeeper();
  const LeaseRecord before = request.lease();
  try {
    request.ask_holder(annotation::step_down);
  } catch (const TermEnded&) {
    say("the term ended by itself");
  }
  request.await("the holder to let go",
                [&](const LeaseRecord& /*lease*/) { return !request.in_same_term(); });
  // The holder hangs back for three retry periods, which are usually less than a duration.
  request.await_until(now() + std::clamp<Duration>(before.duration, 5s, 1min),
                      [](const LeaseRecord& lease) { return !lease.holder.empty(); });

  const auto& after = request.lease();
  if (after.holder.empty()) {
    say("stepped down; nobody has taken over yet", Colour::yellow);
  } else if (is_same_replica(before, after)) {
    say("stepped down, but no other replica took over, so it has taken the Lease back", Colour::yellow);
  } else {
    say("stepped down", Colour::green);
  }
  if (!paused_until(before).empty() && paused_until(after).empty())
    say("the pause has ended: the new holder is not a leasekeeper, and works", Colour::yellow);
  return 0;
}

}  // namespace

Command step_down_command() {
  return {"step-down", "--lease NAME [FLAGS]", "Have the holder hand the Lease to another replica",
          with_request_flags({}), step_down};
}

}  // namespace leasekeeper::cli
