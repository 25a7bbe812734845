#include "cli/commands.h"
#include "cli/request.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

// A standby that watches takes over in milliseconds, and one that polls within a retry period.
constexpr Duration wait_for_successor = 5s;

int step_down(const Arguments& arguments) {
  Request request(arguments);
  request.require_leasekeeper();
  try {
    request.ask_holder(annotation::step_down);
  } catch (const TermEnded&) {
    say("the term ended by itself");
  }
  request.await("the holder to let go",
                [&](const LeaseRecord& /*lease*/) { return !request.in_same_term(); });
  const bool succeeded = request.await_until(now() + wait_for_successor,
                                             [](const LeaseRecord& lease) { return !lease.holder.empty(); });
  say(succeeded ? "stepped down" : "stepped down; nobody has taken over yet",
      succeeded ? Colour::green : Colour::yellow);
  return 0;
}

}  // namespace

Command step_down_command() {
  return {"step-down", "--lease NAME [FLAGS]", "Have the holder hand the Lease to another replica",
          with_request_flags({}), step_down};
}

}  // namespace leasekeeper::cli
