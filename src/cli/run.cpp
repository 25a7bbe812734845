#include <csignal>

#include "cli/commands.h"
#include "cli/run_options.h"
#include "keeper/keeper.h"

namespace leasekeeper::cli {
namespace {

// A labelled pod's annotations become flags. The admission policy checks each alone, and cannot see that two
// contradict each other. Such a pod must still start, so it keeps only the flags that connect it to the
// keeper.
keeper::Options read_options_or_fail_open(const Arguments& arguments) {
  try {
    return read_run_options(arguments);
  } catch (const UsageError& error) {
    if (!arguments.is_on("fail-open") || arguments.text("mode") != "proxy") throw;
    std::vector<std::string> words{"--mode=proxy", "--observe-only"};
    for (const std::string flag :
         {"share", "hook", "listen", "proxy-listen", "liveness-url", "stop-signal", "stop-timeout",
          "log-format", "kubeconfig", "context", "write-kubeconfig"}) {
      if (arguments.given(flag)) words.push_back("--" + flag + "=" + arguments.text(flag));
    }
    words.emplace_back("--");
    words.insert(words.end(), arguments.command().begin(), arguments.command().end());
    auto options = read_run_options({run_flags(), words, Arguments::Variables::ignore});
    options.settings.refused_flag = error.what();
    return options;
  }
}

int run(const Arguments& arguments) {
  if (!arguments.operands().empty()) {
    throw UsageError("unexpected \"" + arguments.operands().front() +
                     "\": the controller's command goes after --");
  }
  const auto options = read_options_or_fail_open(arguments);
  if (options.command.empty() && options.share.empty() && options.attach.empty()) {
    throw UsageError("no controller: give -- COMMAND, --share DIR or --attach NAME");
  }
  if (options.settings.policy().has_relay && options.share.empty() && options.write_kubeconfig.empty()) {
    throw UsageError("--mode proxy needs --write-kubeconfig FILE, which leads the command to the relay");
  }
  std::signal(SIGPIPE, SIG_IGN);
  return keeper::run_keeper(options);
}

}  // namespace

Command run_command() {
  return {"run", "--lease NAME [FLAGS] (-- COMMAND | --share DIR | --attach NAME)",
          "Hold the Lease for a controller, and pause, resume or restart it", run_flags(), run};
}

}  // namespace leasekeeper::cli
