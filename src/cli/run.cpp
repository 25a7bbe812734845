#include <csignal>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/run_options.h"
#include "keeper/keeper.h"

namespace leasekeeper::cli {
namespace {

void configure_log(const Arguments& arguments) {
  const auto& level = arguments.text("log-level");
  log::configure(level == "debug"  ? log::Level::debug
                 : level == "info" ? log::Level::info
                 : level == "warn" ? log::Level::warn
                                   : log::Level::error,
                 arguments.text("log-format") == "json" ? log::Format::json : log::Format::text);
}

int run(const Arguments& arguments) {
  if (!arguments.operands().empty()) {
    throw UsageError("unexpected \"" + arguments.operands().front() +
                     "\": the controller's command goes after --");
  }
  auto options = read_run_options(arguments);
  if (options.command.empty() && options.share.empty() && options.attach.empty()) {
    throw UsageError("no controller: give -- COMMAND, --share DIR or --attach NAME");
  }
  configure_log(arguments);
  std::signal(SIGPIPE, SIG_IGN);
  return keeper::run_keeper(std::move(options));
}

}  // namespace

Command run_command() {
  return {"run", "--lease NAME [FLAGS] (-- COMMAND | --share DIR | --attach NAME)",
          "Hold the Lease for a controller, and pause, resume or restart it", run_flags(), run};
}

}  // namespace leasekeeper::cli
