#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/messages.h"
#include "core/settings.h"
#include "core/wakeup.h"

namespace leasekeeper {

// The shim's core. It lets a leading controller run only under an unexpired permit, by its own timer, so that
// nothing which happens to the keeper can leave the controller running.
//
//   stopped --> starting (--before-start) --> running <--> paused
//      ^            |                           |            |
//      +-- Gone -- stopping <-------------------+------------+
//
// It is `stopping` from the stop signal or SIGKILL until the whole tree is confirmed gone. A paused tree is
// only ever killed, never signalled to stop, because it would have to be woken for that.
class Guard {
 public:
  struct Tick {};
  struct Terminate {};  // final: stop the controller and exit
  struct KeeperLost {};
  struct Launched {
    int pid = 0;
  };
  struct Identified {
    std::string program;
  };
  struct Exited {  // the main process, or the attempt to start it
    int status = 0;
    bool unrunnable = false;
  };
  struct Frozen {};  // no process of the tree is running
  struct Gone {      // follows Exited: no process of the tree is left
    bool for_good = false;
  };
  struct LogMatched {
    std::uint64_t process = 0;
    std::string line;
    bool campaigns = false;
  };
  // GuardSettings is the first thing that a keeper says.
  using Event = std::variant<Tick, Terminate, KeeperLost, GuardSettings, DesiredState, Launched, Identified,
                             Exited, Frozen, Gone, LogMatched>;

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

  Time wake() const { return wakeup_.next(); }
  Report report() const;  // which says "paused" only once that is confirmed
  bool freezing_or_frozen() const { return report_.state == ControllerState::paused; }

 private:
  void on(const Tick&) {}
  void on(const Terminate&);
  void on(const KeeperLost&);
  void on(const GuardSettings& settings);
  void on(DesiredState desired);
  void on(const Launched& launched);
  void on(const Identified& identified) { report_.program = identified.program; }
  void on(const Exited& exited);
  void on(const Frozen&);
  void on(const Gone& gone);
  void on(const LogMatched& match);

  void advance();
  void start_if_desired();
  void while_running();
  void while_paused();
  void while_stopping();
  void give_notice(bool pausing);
  void launch(bool before_start);
  void stop(Ending ending);
  void kill(Ending ending);
  void set_backstop(Time when);

  void check_invariants() const;

  bool needs_permit() const { return settings_.policy().needs_permit; }
  // Whether the process is held to a permit. One that also runs as a standby is so only while it has a term.
  bool is_held_to_permit() const {
    return needs_permit() && (settings_.policy().only_leader_runs || desired_.term);
  }
  bool permitted() { return !is_held_to_permit() || !wakeup_.due_or_wake(desired_.permit.until); }
  bool wants(Want want) const { return desired_.want == want && desired_.process == report_.process; }
  Time kill_time() const;
  Time freeze_time() const;

  GuardSettings settings_;
  DesiredState desired_;
  Report report_{.state = ControllerState::stopped};
  bool has_keeper_ = false;
  bool frozen_ = false;               // confirmed
  bool killed_ = false;               // SIGKILL has been sent
  bool prepared_ = false;             // --before-start has succeeded for this process
  std::optional<Time> notice_given_;  // the pause signal was sent, and the resume signal has not been
  Time paused_at_ = long_ago;
  Time pause_counts_from_ = long_ago;  // towards --max-outage
  Time stop_by_ = never;
  Time stopped_at_ = long_ago;
  Time backstop_at_ = never;
  Time backstop_ = never;

  Wakeup wakeup_;
  std::vector<Action> actions_;
};

}  // namespace leasekeeper
