#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "base/loop.h"
#include "process/controller.h"
#include "process/tree.h"

namespace leasekeeper::process {
namespace {

// The container's runtime is the parent, and the kubelet makes every restart.
class HookedController final : public Controller {
 public:
  explicit HookedController(Surroundings around) : around_(std::move(around)) {
    checked(signal_process(handle_, 0), "the shim may not signal the container's main process");
    exit_watch_.emplace(around_.loop, handle_.get()).on_readable(around_.on_exit);
  }

  pid_t launch(const Guard::Launch&, const Setup&) override { return main_; }
  void signal(int number) override { signal_process(handle_, number); }

  std::optional<int> reap() override {
    if (!exit_watch_ || !has_exited(handle_)) return std::nullopt;
    exit_watch_.reset();
    return unknown_status;
  }

  bool freeze() override {
    // The kubelet's signal goes to the frozen process, which would sit out the pod's whole grace period.
    if (is_pending(main_, SIGTERM)) around_.tell_guard(Guard::Terminate{});
    return freeze_all(Scope::container);
  }

  bool thaw() override { return thaw_all(Scope::container); }

  bool kill() override {
    if (!exit_watch_ && is_empty(Scope::container)) return true;
    if (!kill_all(Scope::container))
      throw std::runtime_error("the shim may not signal one of the container's processes");
    return false;
  }

  bool can_launch_again() const override { return false; }

  // The shim's death ends a leader, and with that its container. A standby is better left running.
  void on_report(const Report& report) override {
    around_.dead_man.aim_at(report.may_lead() && exit_watch_ ? owner_ : 0);
  }

 private:
  const Surroundings around_;
  const pid_t main_ = find_main_of_container();
  const pid_t owner_ = ::getpgid(main_) == main_ ? -main_ : main_;
  const Fd handle_ = open_process(main_);
  std::optional<FdWatch> exit_watch_;  // until it has exited
};

}  // namespace

std::unique_ptr<Controller> hooked_controller(Controller::Surroundings around) {
  return std::make_unique<HookedController>(std::move(around));
}

}  // namespace leasekeeper::process
