#pragma once

#include <optional>

#include "core/safety/guard.h"
#include "simulation/referee.h"

namespace leasekeeper::simulation {

// How the controllers of one machine behave.
struct Habits {
  Duration takes_to_stop = 50ms;
  bool always_stuck = false;
  std::optional<Duration> crashes_after;
  bool will_not_freeze = false;
  bool will_not_die = false;
  bool preparation_hangs = false;
};

// The real Guard, with a model of the kernel and the controller around it.
class Shim {
 public:
  struct Listener {
    std::function<void(const Report&)> on_report;
    Task on_death;
    Task on_start, on_thaw, on_stop_signal, on_exit;  // of the controller
  };
  struct Start {
    Duration time;
    StartReason reason;
  };

  Shim(World& world, const Clock& clock, Task check_with_referees, std::string name, Listener listener);

  void boot();
  void kill();  // the kernel takes the controller with it, unless that is a standby in the hook form
  void on_connected(const GuardSettings& settings);
  void on_disconnected();
  void handle(const Guard::Event& event);

  void send_stop_signal() {
    perform(Guard::Signal{settings_.stop_signal});
  }  // as the kubelet does in the hook form
  void crash_controller(int status = 1);
  void wedge_controller() { stuck_since_ = stuck_since_.value_or(world_.now()); }
  void cure_controller() { stuck_since_.reset(); }
  void log_fatal_line();

  bool alive() const { return guard_.has_value(); }
  bool executing() const { return tree_ == Tree::executing; }
  bool controller_lives() const {
    return is_controller_ && !main_exited_ && (executing() || tree_ == Tree::frozen);
  }
  void check_with_referee() const { check_with_referees_(); }
  bool works() const { return executing() && is_controller_ && !stuck_since_ && !stop_signalled_; }
  std::optional<Duration> hung_for() const;  // zero while it works; none while it cannot answer
  const std::optional<Term>& term() const { return term_; }  // in which the controller was started

  bool container_is_empty() const { return tree_ == Tree::none; }

  bool hooked = false;  // the kubelet starts the controller, and the shim beside it
  Process process;
  Habits habits;
  std::vector<Start> starts;
  std::vector<int> signals;
  int pauses = 0;

 private:
  enum class Tree { none, executing, frozen, killed };

  void perform(const Guard::Launch& launch);
  void perform(const Guard::Signal& signal);
  void perform(const Guard::Freeze&);
  void perform(const Guard::Thaw&);
  void perform(const Guard::Kill&);
  void perform(const Guard::Backstop& backstop) { backstop_.set(backstop.when); }
  void start_process(bool before_start, StartReason reason);
  void tick_early();
  void exit_after(Duration delay, int status);
  void tell(Duration delay, Guard::Event event);

  World& world_;
  const Clock& clock_;
  Task check_with_referees_;
  std::string name_;
  Listener listener_;
  Alarm alarm_;
  Alarm early_alarm_;
  Alarm backstop_;
  std::optional<Guard> guard_;
  GuardSettings settings_;
  std::optional<Report> reported_;

  Tree tree_ = Tree::none;
  int pid_ = 0;
  std::optional<Term> term_;
  bool launched_ = false;
  bool is_controller_ = false;
  bool main_exited_ = false;
  bool stop_signalled_ = false;
  std::optional<Duration> stuck_since_;
};

}  // namespace leasekeeper::simulation
