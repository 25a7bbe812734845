#include "cli/commands.h"
#include "cli/lease_facts.h"
#include "cli/request.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

int pause(const Arguments& arguments) {
  const auto length = arguments.duration("for");
  if (length < 1s) arguments.reject("for", "make it at least 1s");
  Request request(arguments, "pause");
  request.require_leasekeeper();
  if (reported(request.lease(), annotation::mode) == "always-on") {
    throw std::runtime_error(
        "the holder runs in always-on mode, which never pauses: scale the workload down instead");
  }

  auto end = format_time(std::chrono::system_clock::now() + length);
  // Only a report written after the request shows that the holder is alive and has read it.
  std::optional<std::string> renewal_before;
  request.ask(annotation::pause, end, [&](const LeaseRecord& lease) {
    // Somebody else may have asked for one just after us.
    if (paused_until(lease).empty() && lease.annotation_value(annotation::pause) != end) return false;
    if (!renewal_before) renewal_before = lease.renew_time;
    const auto state = reported(lease, annotation::controller);
    return lease.renew_time != *renewal_before && (state == "paused" || state == "stopped");
  });
  say("paused until " + std::string(request.lease().annotation_value(annotation::pause)) +
          ", or until `leasekeeper resume`",
      Colour::green);
  return 0;
}

}  // namespace

Command pause_command() {
  return {"pause", "--lease NAME [FLAGS]", "Pause the controller of whoever holds the Lease",
          with_request_flags({{"for", "DURATION", "1h", "When the pause ends by itself"}}), pause};
}

}  // namespace leasekeeper::cli
