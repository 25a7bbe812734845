#include <unistd.h>

#include <cerrno>
#include <optional>
#include <utility>

#include "base/log.h"
#include "process/port.h"
#include "process/tree.h"

namespace leasekeeper::process {
namespace {

constexpr Duration search_interval = 250ms;
constexpr Duration search_patience = 30s;

// Stands in for a shim. It can stop the controller; starting it again is the kubelet's job.
class AttachPort final : public Port {
 public:
  AttachPort(Loop& loop, std::string name, const GuardSettings& settings, Listener listener)
      : loop_(loop), name_(std::move(name)), settings_(settings), listener_(std::move(listener)) {
    publish();
    search_timer_.set(now());
  }

  void send(const DesiredState& desired) override {
    report_.sequence = desired.sequence;
    next_reason_ = desired.reason;
    if (desired.want == Want::stop && desired.process == report_.process &&
        report_.state == ControllerState::running) {
      report_.state = ControllerState::stopping;
      signal(settings_.stop_signal);
      kill_timer_.set_after(settings_.stop_timeout);
    }
    publish();
  }

 private:
  void search() {
    const auto pid = find_process(name_);
    process_ = pid ? open_process(*pid) : Fd();
    if (!pid || !process_) {
      if (report_.process == 0 && now() >= complain_at_) {
        complain_at_ = never;
        log::error("--attach {}: no process has that name; does the pod have shareProcessNamespace: true?",
                   name_);
      }
      return search_timer_.set_after(search_interval);
    }

    signal(0);
    exit_watch_.emplace(loop_, process_.get());
    exit_watch_->on_readable([this] { on_exit(); });
    report_.state = ControllerState::running;
    report_.pid = *pid;
    report_.reason = next_reason_;
    report_.started_at = now();
    ++report_.process;
    publish();
  }

  void on_exit() {
    if (!has_exited(process_)) return;
    exit_watch_.reset();
    kill_timer_.set(never);
    search_timer_.set_after(search_interval);
    report_.ending = report_.state == ControllerState::stopping ? Ending::stopped : Ending::exited;
    report_.state = ControllerState::stopped;
    report_.pid = 0;
    publish();
  }

  void signal(int number) {
    if (signal_process(process_, number) == 0 || errno != EPERM) return;
    log::error("--attach {}: not allowed to signal that process; run both containers with the same UID",
               name_);
  }

  void publish() {
    loop_.post([this, report = report_] { listener_.on_report(report); });
  }

  Loop& loop_;
  const std::string name_;
  const GuardSettings settings_;
  const Listener listener_;
  Report report_{.state = ControllerState::stopped, .exit_status = unknown_status};
  StartReason next_reason_ = StartReason::elected;
  Time complain_at_ = now() + search_patience;
  Fd process_;
  std::optional<FdWatch> exit_watch_;
  Timer search_timer_{loop_, [this] { search(); }};
  Timer kill_timer_{loop_, [this] { signal(SIGKILL); }};
};

}  // namespace

std::unique_ptr<Port> attach(Loop& loop, const std::string& name, const GuardSettings& settings,
                             Port::Listener listener) {
  return std::make_unique<AttachPort>(loop, name, settings, std::move(listener));
}

}  // namespace leasekeeper::process
