#include <sys/wait.h>
#include <unistd.h>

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
    shim_handle_ = open_process(shim_);
    checked(shim_handle_.get(), "cannot watch the shim");
    exit_watch_.emplace(loop, shim_handle_.get()).on_readable([this] { collect(WNOHANG); });
    open(std::move(ours));
  }

  void forward(int signal) override {
    if (!exit_status_) ::kill(shim_, signal);
  }

  // A shim that has closed its socket is exiting. One that has not has had its time.
  int close() override {
    if (connected()) forward(SIGKILL);
    while (!exit_status_) collect(0);
    return *exit_status_;
  }

 private:
  void on_report(const Report& report) override {
    tree_is_gone_ = report.is_last();
    ShimPort::on_report(report);
  }

  void collect(int options) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(::waitpid(shim_, &status, options)) == 0) return;
    exit_status_ = exit_status(status);
    exit_watch_.reset();
    if (setup().guard.policy().signals_whole_tree && !tree_is_gone_) sweep();
  }

  // What a killed shim left outside the controller's process group has become ours.
  static void sweep() {
    constexpr int most_passes = 200;
    for (int pass = 0; pass < most_passes && has_children(); ++pass) {
      kill_all(Scope::descendants);
      ::usleep(5000);
      while (::waitpid(-1, nullptr, WNOHANG) > 0) continue;
    }
  }

  pid_t shim_ = 0;
  Fd shim_handle_;
  std::optional<FdWatch> exit_watch_;
  std::optional<int> exit_status_;
  bool tree_is_gone_ = false;
};

}  // namespace

std::unique_ptr<Port> wrap(Loop& loop, const std::vector<std::string>& command, const Setup& setup,
                           Port::Listener listener) {
  return std::make_unique<WrapperPort>(loop, command, setup, std::move(listener));
}

}  // namespace leasekeeper::process
