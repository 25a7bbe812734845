#include "process/shim.h"

#include <csignal>

#include "cli/commands.h"
#include "process/launch.h"

namespace leasekeeper::cli {
namespace {

std::string shared_directory(const Arguments& arguments) {
  const auto program = process::own_program();
  return arguments.text("share").empty() ? program.substr(0, program.rfind('/') + 1)
                                         : arguments.text("share");
}

int shim(const Arguments& arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  if (arguments.is_on("hook") && arguments.command().empty()) {
    process::start_hooked_shim(shared_directory(arguments));
    return 0;
  }
  if (arguments.command().empty() || !arguments.operands().empty()) {
    throw UsageError("the controller's command goes after --, as in: leasekeeper shim -- /manager");
  }
  return process::run_shim(arguments.command(),
                           arguments.is_on("wrapped") ? "" : shared_directory(arguments));
}

}  // namespace

Command shim_command() {
  return {"shim",
          "[--share DIR] (-- COMMAND | --hook)",
          "Govern the controller from inside its container",
          {{"share", "DIR", "", "The keeper's --share directory (default: the directory of this binary)"},
           {"hook", "", "", "As a postStart hook: stay behind, and govern the container's main process"},
           {"wrapped", "", "", "Set by \"run -- COMMAND\" on the shim that it starts"}},
          shim};
}

}  // namespace leasekeeper::cli
