#include "cli/commands.h"
#include "cli/lease_facts.h"
#include "cli/request.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

int restart(const Arguments& arguments) {
  Request request(arguments, "restart");
  request.require_leasekeeper();
  if (!paused_until(request.lease()).empty()) {
    throw std::runtime_error("a pause stands, so no new process could run: resume first");
  }
  const auto starts = reported(request.lease(), annotation::starts);
  const bool proxied = reported(request.lease(), annotation::mode) == name(Mode::proxy);
  try {
    request.ask_holder(annotation::restart);
  } catch (const TermEnded&) {
    if (!proxied) throw;
  }
  request.await("a new process to run", [&](const LeaseRecord& lease) {
    // A proxied controller's term ends with its process, and the next one may be any replica's.
    if (proxied) return !request.in_same_term() && !lease.holder.empty();
    request.require_same_term();
    return reported(lease, annotation::starts) != starts &&
           reported(lease, annotation::controller) == "running";
  });
  say("restarted", Colour::green);
  return 0;
}

}  // namespace

Command restart_command() {
  return {"restart", "--lease NAME [FLAGS]", "Have the holder restart its controller, keeping the Lease",
          with_request_flags({}), restart};
}

}  // namespace leasekeeper::cli
