#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "inject/error.h"
#include "inject/settings.h"

namespace leasekeeper::inject {

inline constexpr std::size_t largest_input = std::size_t{128} << 20;
inline constexpr auto default_image = "localhost/leasekeeper:dev";

enum class Output { manifests, patch, rbac };

struct Request {
  Settings settings;
  std::vector<std::string> workloads;  // NAME or KIND/NAME
  Output output = Output::manifests;
  bool remove = false;  // always gives manifests

  // Is shown the flags of each sidecar, and throws a Refusal if `run` would not take them.
  std::function<void(const std::vector<std::string>&)> check_run_flags = [](const auto&) {};
};

struct Result {
  std::string text;
  std::vector<std::string> notices;
};

// Manifests in, manifests out, and no other effect. Throws only Error, whose message says where the fault is.
Result transform(std::string input, const Request& request);

}  // namespace leasekeeper::inject
