#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/log.h"
#include "core/settings.h"

namespace leasekeeper::process {

// The keeper's first message: the shim has no settings of its own.
struct Setup {
  GuardSettings guard;
  std::vector<std::string> before_start;  // a command; empty for none
  std::vector<std::string> log_patterns;
  std::string lease;  // "namespace/name", to spot a controller that campaigns for it; empty not to look
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  std::map<std::string, std::string> variables;  // for the controller
};

}  // namespace leasekeeper::process
