#include "process/shim.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>
#include <optional>
#include <stdexcept>

#include "base/log.h"
#include "core/guard.h"
#include "process/channel.h"
#include "process/dead_man.h"
#include "process/launch.h"
#include "process/output.h"
#include "process/tree.h"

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
  Shim(std::vector<std::string> command, std::string share)
      : command_(std::move(command)), share_(std::move(share)) {}

  int run() {
    become_subreaper();
    if (share_.empty()) {
      checked(::fcntl(keeper_descriptor, F_SETFD, FD_CLOEXEC), "no connection to the keeper");
      open_channel(Fd(keeper_descriptor));
    } else {
      connect();
      if (!channel_) log::info("the shim is waiting for a keeper: \"leasekeeper run --share {}\"", share_);
    }
    loop_.run();
    return *guard_.report().quitting;
  }

 private:
  // The keeper

  void connect() {
    Fd socket = connect_in(share_);
    if (!socket) return connect_timer_.set_after(connect_interval);

    // Whoever may write in the folder could put another socket there, and so grant permits.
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
    } else if (const auto* order = std::get_if<Order>(&message); order != nullptr && reported_) {
      handle(*order);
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
    if (reported_ && reported_ != guard_.report()) channel_->send(reported_.emplace(guard_.report()));
    if (guard_.report().is_last()) loop_.stop();
  }

  void perform(const Guard::Launch& launch) {
    const auto [out, err] = output_.begin(launch.process, launch.before_start ? Setup{} : setup_);
    whole_tree_ = setup_.guard.mode == Mode::exclusive;
    try {
      main_ =
          start_process({.command = launch.before_start ? setup_.before_start : command_,
                         .variables = {{"LEASEKEEPER_HOLDER", launch.holder},
                                       {"LEASEKEEPER_TERM", std::to_string(launch.term)},
                                       {"LEASEKEEPER_START_REASON", std::string(name(launch.reason))}},
                         .descriptors = {{out, STDOUT_FILENO}, {err, STDERR_FILENO}},
                         .in_child = [this] { dead_man_.aim_at(whole_tree_ ? -::getpid() : ::getpid()); }});
      group_ = main_;
      handle(Guard::Launched{main_});
    } catch (const LaunchError& error) {
      log::error("{}", error.what());
      handle(Guard::Exited{error.exit_status, error.lasting});
    }
  }

  void perform(const Guard::Signal& signal) const {
    if (main_ != 0) ::kill(main_, signal.number);
  }

  void perform(const Guard::Freeze&) { freeze(); }

  void perform(const Guard::Thaw&) {
    thaw_descendants(group_);
    signal_group(SIGCONT);
  }

  void perform(const Guard::Backstop& backstop) { dead_man_.set_backstop(backstop.when); }

  void perform(const Guard::Kill&) {
    killing_ = true;
    kill();
  }

  // The processes

  // Most of the tree at once, and with hidepid the only way to a process that /proc does not show us.
  // Once it is empty, its number may go to a stranger.
  void signal_group(int signal) {
    if (group_ != 0 && ::kill(-group_, signal) < 0 && errno == ESRCH) group_ = 0;
  }

  // It goes on looking, since only a child's SIGCONT is reported to us.
  void freeze() {
    if (guard_.report().state != ControllerState::paused) return;
    signal_group(SIGSTOP);
    const bool still = freeze_descendants();
    freeze_timer_.set_after(still ? frozen_interval : freeze_interval);
    if (still) handle(Guard::Frozen{});
  }

  void kill() {
    if (!killing_) return;
    if (main_ == 0 && !(whole_tree_ && has_children())) {
      killing_ = false;
      group_ = 0;
      dead_man_.aim_at(0);
      return handle(Guard::Gone{});
    }
    if (whole_tree_) {
      // Our exit is the last resort: it ends the container, or has the service manager clear the cgroup.
      if (!kill_descendants()) {
        throw std::runtime_error(
            "the controller has changed to a user that the shim may not signal; run both as one user, or "
            "give the shim CAP_KILL");
      }
      signal_group(SIGKILL);
    } else {
      perform(Guard::Signal{SIGKILL});
    }
    kill_timer_.set_after(kill_interval);
  }

  void reap() {
    std::optional<int> main_status;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (pid == main_) main_status = exit_status(status);
    }
    if (main_status) {
      main_ = 0;
      handle(Guard::Exited{*main_status});
    }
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

  const std::vector<std::string> command_;
  const std::string share_;
  Loop loop_;
  SignalWatch signals_{loop_,
                       {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH},
                       [this](int signal) { on_signal(signal); }};
  std::optional<SignalWatch> stop_signal_;
  Timer connect_timer_{loop_, [this] { connect(); }};
  Timer guard_timer_{loop_, [this] { handle(Guard::Tick{}); }};
  Timer freeze_timer_{loop_, [this] { freeze(); }};
  Timer kill_timer_{loop_, [this] { kill(); }};

  Guard guard_;
  std::deque<Guard::Event> events_;
  Setup setup_;
  std::optional<Channel> channel_;
  std::optional<Report> reported_;  // none until this keeper has sent its setup
  std::optional<uid_t> keeper_user_;
  bool complained_ = false;

  DeadMan dead_man_;
  Output output_{
      [this](Guard::LogMatched match) { loop_.post([this, match = std::move(match)] { handle(match); }); }};
  pid_t main_ = 0;
  pid_t group_ = 0;         // which may outlive the main process
  bool whole_tree_ = true;  // an always-on controller may have children that are meant to outlive it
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
  if (const int status = check_command(command)) return status;
  return Shim(command, share).run();
}

}  // namespace leasekeeper::process
