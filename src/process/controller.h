#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/safety/guard.h"
#include "process/dead_man.h"
#include "process/setup.h"

namespace leasekeeper {
class Loop;
}

namespace leasekeeper::process {

// The controller's processes, as the shim reaches them.
class Controller {
 public:
  struct Surroundings {
    Loop& loop;
    const DeadMan& dead_man;
    std::function<void()> on_exit;  // the main process may have ended
    std::function<void(Guard::Event)> tell_guard;
  };
  using Maker = std::function<std::unique_ptr<Controller>(Surroundings)>;

  virtual ~Controller() = default;

  virtual pid_t launch(const Guard::Launch& launch, const Setup& setup) = 0;  // throws LaunchError
  virtual void signal(int number) = 0;                                        // to the main process
  virtual std::optional<int> reap() = 0;  // the main process's status, once

  // Each makes one pass, and is repeated until it returns true.
  virtual bool freeze() = 0;
  virtual bool thaw() = 0;
  virtual bool kill() = 0;

  virtual bool can_launch_again() const = 0;
  virtual void on_report(const Report&) {}  // before the keeper hears it
};

// The shim starts it, and is its parent.
std::unique_ptr<Controller> child_controller(std::vector<std::string> command,
                                             Controller::Surroundings around);
// It is the main process of the shim's container. Throws if there is none that the shim could govern.
std::unique_ptr<Controller> hooked_controller(Controller::Surroundings around);

}  // namespace leasekeeper::process
