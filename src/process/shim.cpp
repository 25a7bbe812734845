#include "process/shim.h"

#include <fcntl.h>
#include <unistd.h>

#include <deque>
#include <optional>
#include <stdexcept>

#include "base/log.h"
#include "core/safety/guard.h"
#include "process/channel.h"
#include "process/controller.h"
#include "process/init.h"
#include "process/launch.h"
#include "process/program.h"

namespace leasekeeper::process {
namespace {

constexpr Duration connect_interval = 50ms;
constexpr Duration refused_interval = 500ms;
constexpr Duration freeze_interval = 2ms;
constexpr Duration frozen_interval = 500ms;
constexpr Duration kill_interval = 50ms;

// Does what the Guard decides, and tells it what happens.
class Shim {
 public:
  Shim(const Controller::Maker& make, std::string share)
      : share_(std::move(share)),
        controller_(make({loop_, dead_man_, [this] { reap(); },
                          [this](Guard::Event event) { handle(std::move(event)); }})) {}

  int run() {
    if (share_.empty()) {
      checked(::fcntl(keeper_descriptor, F_SETFD, FD_CLOEXEC), "no connection to the keeper");
      open_channel(Fd(keeper_descriptor));
    } else {
      connect();
      if (!channel_) log::info("the shim is waiting for a keeper: \"leasekeeper run --share {}\"", share_);
    }
    try {
      loop_.run();
    } catch (const std::exception& error) {
      // Our death is what stops the controller now, so it must not wait for whoever reads the output.
      log::error("{}", error.what());
      log::flush_in_haste();
      ::_exit(1);
    }
    return *guard_.report().quitting;
  }

 private:
  // The keeper

  void connect() {
    Fd socket = connect_in(share_);
    if (!socket) return connect_timer_.set_after(connect_interval);

    // Whoever may write in the directory could put another socket there, and so grant permits.
    const uid_t user = peer_user(socket);
    if (keeper_user_.value_or(user) == user) {
      keeper_user_ = user;
      return open_channel(std::move(socket));
    }
    if (!std::exchange(complained_, true)) {
      log::warn("the shim refused a keeper of UID {}: its first keeper had UID {}", user, *keeper_user_);
    }
    connect_timer_.set_after(refused_interval);
  }

  void open_channel(Fd socket) {
    channel_.emplace(
        loop_, std::move(socket), [this](Message message) { on_message(std::move(message)); },
        [this] { on_closed(); });
  }

  void on_message(Message message) {
    if (auto* setup = std::get_if<Setup>(&message)) {
      setup_ = std::move(*setup);
      log::configure(setup_.log_level, setup_.log_format);
      stop_signal_.emplace(loop_, std::initializer_list<int>{setup_.guard.stop_signal},
                           [this](int signal) { on_signal(signal); });
      reported_ = Report{};
      handle(setup_.guard);
    } else if (const auto* desired = std::get_if<DesiredState>(&message); desired != nullptr && reported_) {
      handle(*desired);
      if (const auto report = guard_.report();
          desired->asks_program && report.program.empty() && report.pid != 0)
        handle(Guard::Identified{program_of(report.pid)});
    }
  }

  void on_closed() {
    const bool had_keeper = std::exchange(reported_, std::nullopt).has_value();
    channel_.reset();
    if (had_keeper && guard_.report().alive()) {
      log::warn("the shim has lost its keeper; {}",
                share_.empty() ? "stopping the controller" : "waiting for the next");
    }
    handle(Guard::KeeperLost{});
    if (share_.empty()) return handle(Guard::Terminate{});
    connect_timer_.set_after(had_keeper ? connect_interval : refused_interval);
  }

  // The guard

  // An action may cause an event at once. That waits until the actions before it are done.
  void handle(Guard::Event event) {
    events_.push_back(std::move(event));
    if (events_.size() > 1) return;
    for (; !events_.empty(); events_.pop_front()) {
      for (const auto& action : guard_.step(now(), events_.front())) {
        std::visit([this](const auto& decided) { perform(decided); }, action);
      }
    }
    guard_timer_.set(guard_.wake());
    controller_->on_report(guard_.report());
    if (reported_ && reported_ != guard_.report()) channel_->send(reported_.emplace(guard_.report()));
    if (guard_.report().is_last()) loop_.stop();
  }

  void perform(const Guard::Launch& launch) {
    try {
      handle(Guard::Launched{controller_->launch(launch, setup_)});
    } catch (const LaunchError& error) {
      log::error("{}", error.what());
      handle(Guard::Exited{error.exit_status, error.lasting});
    }
  }

  void perform(const Guard::Signal& signal) const { controller_->signal(signal.number); }
  void perform(const Guard::Freeze&) { freeze(); }
  void perform(const Guard::Thaw&) { thaw(); }
  void perform(const Guard::Backstop& backstop) { dead_man_.set_backstop(backstop.when); }

  void perform(const Guard::Kill&) {
    killing_ = true;
    kill();
  }

  // The processes

  // It goes on looking, since only a child's SIGCONT is reported to us.
  void freeze() {
    if (!guard_.freezing_or_frozen()) return;
    const bool still = controller_->freeze();
    freeze_timer_.set_after(still ? frozen_interval : freeze_interval);
    if (still) handle(Guard::Frozen{});
  }

  void thaw() {
    if (!guard_.freezing_or_frozen() && !killing_ && !controller_->thaw())
      thaw_timer_.set_after(kill_interval);
  }

  void kill() {
    if (!killing_) return;
    if (!controller_->kill()) return kill_timer_.set_after(kill_interval);
    killing_ = false;
    handle(Guard::Gone{.for_good = !controller_->can_launch_again()});
  }

  void reap() {
    if (const auto status = controller_->reap()) handle(Guard::Exited{*status});
    kill();
    freeze();  // somebody else may have sent SIGCONT, as systemd does
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) return reap();
    // The kubelet sends an image's STOPSIGNAL instead of SIGTERM.
    if (signal == SIGTERM || signal == SIGINT || signal == setup_.guard.stop_signal) {
      return handle(Guard::Terminate{});
    }
    perform(Guard::Signal{signal});
  }

  const std::string share_;
  Loop loop_;
  SignalWatch signals_{loop_,
                       {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH},
                       [this](int signal) { on_signal(signal); }};
  std::optional<SignalWatch> stop_signal_;
  Timer connect_timer_{loop_, [this] { connect(); }};
  Timer guard_timer_{loop_, [this] { handle(Guard::Tick{}); }};
  Timer freeze_timer_{loop_, [this] { freeze(); }};
  Timer thaw_timer_{loop_, [this] { thaw(); }};
  Timer kill_timer_{loop_, [this] { kill(); }};

  Guard guard_;
  std::deque<Guard::Event> events_;
  Setup setup_;
  std::optional<Channel> channel_;
  std::optional<Report> reported_;  // none until this keeper has sent its setup
  std::optional<uid_t> keeper_user_;
  bool complained_ = false;

  DeadMan dead_man_;
  const std::unique_ptr<Controller> controller_;
  bool killing_ = false;
};

}  // namespace

int check_command(const std::vector<std::string>& command) {
  try {
    find_program(command.front());
    return 0;
  } catch (const LaunchError& error) {
    log::error("{}", error.what());
    return error.exit_status;
  }
}

int run_shim(const std::vector<std::string>& command, const std::string& share) {
  if (::getpid() == 1) fork_below_init();
  if (const int status = check_command(command)) return status;
  return Shim([&](auto around) { return child_controller(command, std::move(around)); }, share).run();
}

// The kubelet kills a container whose hook fails, and waits for a hook's output to close.
void start_hooked_shim(const std::string& share) {
  if (::daemon(0, 0) != 0) return;
  try {
    Shim(hooked_controller, share).run();
  } catch (const std::exception& error) {
    replace_file(share + hook_error_file, error.what(), 0644);
  }
}

}  // namespace leasekeeper::process
