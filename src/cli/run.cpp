#include <csignal>

#include "cli/commands.h"
#include "cli/run_options.h"
#include "keeper/keeper.h"

namespace leasekeeper::cli {
namespace {

int run(const Arguments& arguments) {
  if (!arguments.operands().empty()) {
    throw UsageError("unexpected \"" + arguments.operands().front() +
                     "\": the controller's command goes after --");
  }
  auto options = read_run_options(arguments);
  if (options.command.empty() && options.share.empty() && options.attach.empty()) {
    throw UsageError("no controller: give -- COMMAND, --share DIR or --attach NAME");
  }
  if (options.settings.policy().answers_election && options.share.empty() &&
      options.write_kubeconfig.empty()) {
    throw UsageError("--mode proxy needs --write-kubeconfig FILE, which leads the command to the relay");
  }
  std::signal(SIGPIPE, SIG_IGN);
  return keeper::run_keeper(std::move(options));
}

}  // namespace

Command run_command() {
  return {"run", "--lease NAME [FLAGS] (-- COMMAND | --share DIR | --attach NAME)",
          "Hold the Lease for a controller, and pause, resume or restart it", run_flags(), run};
}

}  // namespace leasekeeper::cli
