#include "cli/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"

namespace leasekeeper::cli {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      run_command(),    shim_command(),      probe_command(),      inject_command(),
      status_command(), doctor_command(),    restart_command(),    pause_command(),
      resume_command(), step_down_command(), completion_command(),
  };
  return all;
}

namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

std::string overview() {
  std::string text =
      "leasekeeper holds a Kubernetes Lease for a controller, and pauses, resumes or restarts it.\n\n"
      "Usage:\n  leasekeeper COMMAND [FLAGS]\n\nCommands:\n";
  for (const auto& command : commands()) text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  return text +
         "\n\"leasekeeper COMMAND --help\" lists a command's flags; \"--version\" prints the version.\n";
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

int select_and_run(const std::vector<std::string>& words) {
  const auto& name = words.front();
  if (asks_for_help(name) || name == "help") {
    fmt::print("{}", overview());
    return 0;
  }
  if (name == "--version" || name == "version") {
    fmt::print("leasekeeper {}\n", version());
    return 0;
  }

  const auto command = std::find_if(commands().begin(), commands().end(),
                                    [&](const Command& candidate) { return candidate.name == name; });
  if (name.starts_with('-')) throw UsageError(fmt::format("write the command first, and {} after it", name));
  if (command == commands().end()) {
    throw UsageError(fmt::format("unknown command \"{}\": --help lists the commands", name));
  }
  if (std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), asks_for_help)) {
    fmt::print(
        "{}\nEvery flag is also a variable: --lease is LEASEKEEPER_LEASE.\n",
        flags_help(fmt::format("leasekeeper {} {}", name, command->usage), command->summary, command->flags));
    return 0;
  }
  return command->run(Arguments(command->flags, {words.begin() + 1, words.end()}));
}

int report(const std::exception& error, int exit_code) {
  log::flush();
  fmt::print(stderr, "leasekeeper: {}\n", printable(error.what()));
  return exit_code;
}

}  // namespace

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    fmt::print(stderr, "{}", overview());
    return exit_usage;
  }
  try {
    const int exit_code = select_and_run(words);
    log::flush();
    return exit_code;
  } catch (const UsageError& error) {
    return report(error, exit_usage);
  } catch (const std::exception& error) {
    return report(error, exit_failure);
  }
}

}  // namespace leasekeeper::cli
