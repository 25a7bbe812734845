#include "cli/commands.h"
#include "cli/lease_facts.h"
#include "cli/request.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

int restart(const Arguments& arguments) {
  Request request(arguments);
  request.require_leasekeeper();
  if (!paused_until(request.lease()).empty()) {
    throw std::runtime_error("a pause stands, so no new process could run: resume first");
  }
  const auto starts = reported(request.lease(), annotation::starts);
  request.ask_holder(annotation::restart);
  request.await("a new process to run", [&](const LeaseRecord& lease) {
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
