#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/loop.h"
#include "core/messages.h"
#include "process/setup.h"
#include "process/tree.h"

namespace leasekeeper::process {

// The keeper's way to the controller, in one of the forms.
class Port {
 public:
  // Called from the loop, never from inside send().
  struct Listener {
    std::function<void(Report)> on_report;
    std::function<void()> on_lost;
  };

  virtual ~Port() = default;
  virtual void send(const DesiredState& desired) = 0;

  // Passes on a signal that was meant for the controller.
  virtual void forward(int /*signal*/) {}
  // Cleans up when the keeper is about to exit, and returns its exit code.
  virtual int close() { return 0; }
};

using CgroupCheck = std::function<bool(const std::string& cgroup)>;

// Starts a shim as our child.
std::unique_ptr<Port> wrap(Loop& loop, const std::vector<std::string>& command, const Setup& setup,
                           Port::Listener listener);
// Puts this program and a socket in the directory, and waits for a shim. A `hooked` one dies with its
// container.
std::unique_ptr<Port> share(Loop& loop, const std::string& directory, bool hooked, const Setup& setup,
                            Port::Listener listener, CgroupCheck is_empty = cgroup_is_empty);
// Looks after a process that somebody else starts.
std::unique_ptr<Port> attach(Loop& loop, const std::string& name, const GuardSettings& settings,
                             Port::Listener listener);

}  // namespace leasekeeper::process
