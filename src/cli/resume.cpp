#include "cli/commands.h"
#include "cli/lease_facts.h"
#include "cli/request.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

// The pause is removed whoever holds the Lease, since it would also stand for the next holder.
int resume(const Arguments& arguments) {
  Request request(arguments, "resume");
  if (!request.lease().annotations.contains(annotation::pause)) {
    say("no pause was requested, so nothing changes");
    return 0;
  }
  request.change([&](Annotations& annotations) {
    annotations.erase(annotation::pause);
    request.sign(annotations);
  });
  say("the pause is removed");
  if (!held_by_leasekeeper(request.lease())) return 0;

  request.await("the controller to run", [renewal = request.lease().renew_time](const LeaseRecord& lease) {
    return lease.renew_time != renewal && reported(lease, annotation::controller) == "running";
  });
  say("resumed", Colour::green);
  return 0;
}

}  // namespace

Command resume_command() {
  return {"resume", "--lease NAME [FLAGS]", "End a pause that was requested", with_request_flags({}), resume};
}

}  // namespace leasekeeper::cli
