#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/messages.h"
#include "core/settings.h"

namespace leasekeeper {

// The shim's core. In exclusive mode it lets the controller run only under an unexpired permit, by its own
// timer, so that nothing which happens to the keeper can leave the controller running.
class Guard {
 public:
  struct Tick {};
  struct Terminate {};  // final: stop the controller and exit
  struct KeeperLost {};
  struct Launched {
    int pid = 0;
  };
  struct Exited {  // the main process, or the attempt to start it
    int status = 0;
    bool unrunnable = false;
  };
  struct Frozen {};  // no process of the tree is running
  struct Gone {};    // follows Exited: no process of the tree is left
  struct LogMatched {
    std::uint64_t process = 0;
    std::string line;
    bool campaigns = false;
  };
  // GuardSettings is the first thing that a keeper says.
  using Event = std::variant<Tick, Terminate, KeeperLost, GuardSettings, Order, Launched, Exited, Frozen,
                             Gone, LogMatched>;

  struct Launch {
    bool before_start = false;
    std::uint64_t process = 0;
    StartReason reason = StartReason::elected;
    std::string holder;
    std::int32_t term = 0;
  };
  struct Signal {  // to the main process
    int number = 0;
  };
  struct Freeze {};
  struct Thaw {};
  struct Kill {};
  struct Backstop {  // the kernel kills the shim then, and the controller with it
    Time when = never;
  };
  using Action = std::variant<Launch, Signal, Freeze, Thaw, Kill, Backstop>;

  // The actions are to be done in order. Afterwards report() may have changed, and is_last() means exit.
  std::vector<Action> step(Time now, const Event& event);

  Time wake() const { return wake_; }
  const Report& report() const { return report_; }

 private:
  void on(const Tick&) {}
  void on(const Terminate&);
  void on(const KeeperLost&);
  void on(const GuardSettings& settings);
  void on(const Order& order);
  void on(const Launched& launched);
  void on(const Exited& exited);
  void on(const Frozen&);
  void on(const Gone&);
  void on(const LogMatched& match);

  void advance();
  void start_if_ordered();
  void tend_running();
  void tend_paused();
  void tend_stopping();
  void give_notice(bool pausing);
  void launch(bool before_start);
  void stop(Ending ending);
  void kill(Ending ending);
  void set_backstop(Time when);

  bool due(Time time);
  bool exclusive() const { return settings_.mode == Mode::exclusive; }
  bool permitted() { return !exclusive() || !due(order_.permit.until); }
  bool wants(Want want) const { return order_.want == want && order_.process == report_.process; }
  Time kill_time() const;
  Time freeze_time() const;

  GuardSettings settings_;
  Order order_;
  Report report_{.state = ControllerState::stopped};
  bool has_keeper_ = false;
  bool frozen_ = false;
  bool killed_ = false;
  bool prepared_ = false;             // --before-start has succeeded for this process
  std::optional<Time> notice_given_;  // the pause signal was sent, and the resume signal has not been
  Time paused_at_ = long_ago;
  Time stop_by_ = never;
  Time stopped_at_ = long_ago;
  Time backstop_ = never;

  Time now_;
  Time wake_ = never;
  std::vector<Action> actions_;
};

}  // namespace leasekeeper
