#pragma once

#include <string>
#include <vector>

#include "inject/manifests.h"
#include "inject/object.h"
#include "inject/settings.h"

namespace leasekeeper::inject {

// One workload while it is being injected. Each step below adds to its settings, edits it, or refuses.
struct Target {
  Node& workload;
  Node& container;  // the controller's
  const Node& profile;
  Settings settings;
  const Manifests& manifests;
  std::vector<std::string>& notices;
  std::string name = sidecar_name;  // of the keeper's container, volume and port
  Settings probe_timings;           // which go in variables, so that a flag beats them

  bool is_exclusive() const { return settings.text("mode", "exclusive") == "exclusive"; }
  bool is_proxied() const { return settings.text("mode") == "proxy"; }
  bool attaches() const { return !settings.text("attach").empty(); }
  std::string account_volume() const { return name + "-account"; }
  const Node& pod_spec() const { return pod_of(workload)["spec"]; }

  // Empty when neither the manifest nor --workload-namespace says.
  std::string pod_namespace() const {
    return namespace_of(workload).empty() ? settings.text("workload-namespace") : namespace_of(workload);
  }

  void notice(const std::string& text) { notices.push_back(id_of(workload) + ": " + text); }
};

}  // namespace leasekeeper::inject
