#include "process/shim.h"

#include <csignal>

#include "cli/commands.h"
#include "process/launch.h"

namespace leasekeeper::cli {
namespace {

int shim(const Arguments& arguments) {
  if (arguments.command().empty() || !arguments.operands().empty()) {
    throw UsageError("the controller's command goes after --, as in: leasekeeper shim -- /manager");
  }
  std::string share;
  if (!arguments.is_on("wrapped")) {
    const auto program = process::own_program();
    share =
        arguments.text("share").empty() ? program.substr(0, program.rfind('/') + 1) : arguments.text("share");
  }
  std::signal(SIGPIPE, SIG_IGN);
  return process::run_shim(arguments.command(), share);
}

}  // namespace

Command shim_command() {
  return {"shim",
          "[--share DIR] -- COMMAND",
          "Be the controller's parent, in the sidecar form",
          {{"share", "DIR", "", "The keeper's --share folder (default: the folder of this binary)"},
           {"wrapped", "", "", "Set by \"run -- COMMAND\" on the shim that it starts"}},
          shim};
}

}  // namespace leasekeeper::cli
