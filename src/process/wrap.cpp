#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "process/launch.h"
#include "process/shim.h"
#include "process/shim_port.h"
#include "process/tree.h"

namespace leasekeeper::process {
namespace {

class WrapperPort final : public ShimPort {
 public:
  WrapperPort(Loop& loop, const std::vector<std::string>& command, const Setup& setup, Listener listener)
      : ShimPort(loop, setup, std::move(listener)) {
    become_subreaper();
    auto [ours, theirs] = make_socket_pair();
    Process shim{.command = {"leasekeeper", "shim", "--wrapped", "--"},
                 .program = own_program(),
                 .descriptors = {{theirs.get(), keeper_descriptor}}};
    shim.command.insert(shim.command.end(), command.begin(), command.end());
    shim_ = start_process(shim);
    open(std::move(ours));
  }

  void forward(int signal) override { ::kill(shim_, signal); }

  // A shim that has closed its socket is exiting. One that has not has had its time.
  int close() override {
    if (connected()) ::kill(shim_, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(shim_, &status, 0));
    if (setup().guard.mode == Mode::exclusive) sweep();
    return exit_status(status);
  }

 private:
  // What a killed shim left outside the controller's process group has become ours.
  static void sweep() {
    constexpr int most_passes = 200;
    for (int pass = 0; pass < most_passes && has_children(); ++pass) {
      kill_descendants();
      ::usleep(5000);
      while (::waitpid(-1, nullptr, WNOHANG) > 0) continue;
    }
  }

  pid_t shim_ = 0;
};

}  // namespace

std::unique_ptr<Port> wrap(Loop& loop, const std::vector<std::string>& command, const Setup& setup,
                           Port::Listener listener) {
  return std::make_unique<WrapperPort>(loop, command, setup, std::move(listener));
}

}  // namespace leasekeeper::process
