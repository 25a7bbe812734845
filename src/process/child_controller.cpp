#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "base/loop.h"
#include "process/controller.h"
#include "process/launch.h"
#include "process/output.h"
#include "process/tree.h"

namespace leasekeeper::process {
namespace {

class ChildController final : public Controller {
 public:
  ChildController(std::vector<std::string> command, Surroundings around)
      : command_(std::move(command)), around_(std::move(around)) {
    become_subreaper();
  }

  pid_t launch(const Guard::Launch& launch, const Setup& setup) override {
    const auto [out, err] = output_.begin(launch.process, launch.before_start ? Setup{} : setup);
    whole_tree_ = setup.guard.policy().signals_whole_tree;
    auto variables = setup.variables;
    variables.insert({{"LEASEKEEPER_HOLDER", launch.holder},
                      {"LEASEKEEPER_TERM", std::to_string(launch.term)},
                      {"LEASEKEEPER_START_REASON", std::string(name(launch.reason))}});
    group_ = main_ = start_process(
        {.command = launch.before_start ? setup.before_start : command_,
         .variables = std::move(variables),
         .descriptors = {{out, STDOUT_FILENO}, {err, STDERR_FILENO}},
         .in_child = [this] { around_.dead_man.aim_at(whole_tree_ ? -::getpid() : ::getpid()); }});
    return main_;
  }

  void signal(int number) override {
    if (main_ != 0) ::kill(main_, number);
  }

  std::optional<int> reap() override {
    std::optional<int> main_status;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (pid == main_) main_status = exit_status(status);
    }
    if (main_status) main_ = 0;
    return main_status;
  }

  bool freeze() override {
    const bool signalled = signal_group(SIGSTOP);
    return freeze_all(Scope::descendants) && signalled;
  }

  bool thaw() override {
    const bool complete = thaw_all(Scope::descendants, group_);
    signal_group(SIGCONT);
    return complete;
  }

  bool kill() override {
    if (main_ == 0 && !(whole_tree_ && has_children())) {
      group_ = 0;
      around_.dead_man.aim_at(0);
      return true;
    }
    if (!whole_tree_) {
      signal(SIGKILL);
    } else if (!kill_all(Scope::descendants) || !signal_group(SIGKILL)) {
      // Our exit is the last resort: it ends the container, or has the service manager clear the cgroup.
      throw std::runtime_error(
          "the controller has changed to a user that the shim may not signal; run both as one user, or "
          "give the shim CAP_KILL");
    }
    return false;
  }

  bool can_launch_again() const override { return true; }

 private:
  // Most of the tree at once, and with hidepid the only way to a process that /proc does not show us.
  // Once it is empty, its number may go to a stranger.
  // False if we may not signal it.
  bool signal_group(int signal) {
    if (group_ == 0 || ::kill(-group_, signal) == 0) return true;
    if (errno == ESRCH) group_ = 0;
    return group_ == 0;
  }

  const std::vector<std::string> command_;
  const Surroundings around_;
  Output output_{[this](Guard::LogMatched match) {
    around_.loop.post([this, match = std::move(match)] { around_.tell_guard(match); });
  }};
  pid_t main_ = 0;
  pid_t group_ = 0;         // which may outlive the main process
  bool whole_tree_ = true;  // an always-on controller may have children that are meant to outlive it
};

}  // namespace

std::unique_ptr<Controller> child_controller(std::vector<std::string> command,
                                             Controller::Surroundings around) {
  return std::make_unique<ChildController>(std::move(command), std::move(around));
}

}  // namespace leasekeeper::process
