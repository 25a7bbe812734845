#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"

namespace leasekeeper::cli {

struct Command {
  std::string name;
  std::string usage;  // what follows the name
  std::string summary;
  Flags flags;
  int (*run)(const Arguments&);  // returns the exit code
};

// Each is defined in the file of its name.
Command run_command();
Command shim_command();
Command probe_command();
Command inject_command();
Command status_command();
Command doctor_command();
Command restart_command();
Command pause_command();
Command resume_command();
Command step_down_command();
Command completion_command();

const std::vector<Command>& commands();

// Runs the command that `words` name, reports its errors, and returns the exit code.
int dispatch(const std::vector<std::string>& words);

}  // namespace leasekeeper::cli
