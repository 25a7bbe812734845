#include "simulation/shim.h"

#include <utility>

namespace leasekeeper::simulation {

Shim::Shim(World& world, const Clock& clock, Task check_with_referees, std::string name, Listener listener)
    : process(world),
      world_(world),
      clock_(clock),
      check_with_referees_(std::move(check_with_referees)),
      name_(std::move(name)),
      listener_(std::move(listener)),
      alarm_(world, clock, [this] { tell(0s, Guard::Tick{}); }),
      early_alarm_(world, clock, [this] { tick_early(); }),
      backstop_(world, clock, [this] { kill(); }) {}

void Shim::boot() {
  guard_.emplace();
  if (hooked) start_process(false, StartReason::crashed);
}

void Shim::kill() {
  if (!guard_) return;
  world_.note(name_, "the shim is gone");
  process.die();
  alarm_.set(never);
  backstop_.set(never);
  const bool runs_on = hooked && executing() && !main_exited_ && !guard_->report().may_lead();
  guard_.reset();
  reported_.reset();
  if (!runs_on) {
    tree_ = Tree::none;
    listener_.on_exit();
  }
  listener_.on_death();
}

void Shim::on_connected(const GuardSettings& settings) {
  settings_ = settings;
  reported_ = Report{};
  handle(settings);
}

void Shim::on_disconnected() {
  reported_.reset();
  handle(Guard::KeeperLost{});
}

void Shim::handle(const Guard::Event& event) {
  if (!guard_) return;
  for (const auto& action : guard_->step(clock_.now(), event)) {
    std::visit([this](const auto& decided) { perform(decided); }, action);
  }
  if (std::exchange(launched_, false)) return handle(Guard::Launched{pid_});
  alarm_.set(guard_->wake());
  if (const Time early = guard_->wake() - 1us; world_.checks_wakeups && early > clock_.now())
    early_alarm_.set(early);
  if (reported_ && reported_ != guard_->report()) listener_.on_report(reported_.emplace(guard_->report()));
  if (guard_->report().is_last()) kill();
}

void Shim::tick_early() {
  if (!guard_ || process.stopped() || clock_.now() >= guard_->wake()) return;
  if (!guard_->step(clock_.now(), Guard::Tick{}).empty()) world_.fail(name_ + "'s shim lost a wake-up");
}

void Shim::tell(Duration delay, Guard::Event event) {
  process.post(delay, [this, event = std::move(event)] { handle(event); });
}

// The kernel

void Shim::perform(const Guard::Launch& launch) {
  if (!hooked) start_process(launch.before_start, launch.reason);
  launched_ = true;
}

void Shim::start_process(bool before_start, StartReason reason) {
  if (tree_ != Tree::none) world_.fail(name_ + " starts a process before the last one is gone");
  tree_ = Tree::executing;
  const bool is_exclusive = !hooked && settings_.mode == Mode::exclusive;
  term_ = is_exclusive ? guard_->report().term : std::nullopt;
  if (is_exclusive && !term_) world_.fail(name_ + " starts a process with no term");
  is_controller_ = !before_start;
  main_exited_ = stop_signalled_ = false;
  stuck_since_.reset();
  if (habits.always_stuck) wedge_controller();

  ++pid_;
  if (is_controller_) listener_.on_start();
  check_with_referee();
  if (before_start && habits.preparation_hangs) return;
  if (before_start) return exit_after(world_.between(1ms, 1s), 0);
  starts.push_back({world_.now(), reason});
  if (habits.crashes_after) exit_after(*habits.crashes_after, 2);
}

void Shim::perform(const Guard::Signal& signal) {
  signals.push_back(signal.number);
  if (signal.number != settings_.stop_signal) return;
  stop_signalled_ = true;
  listener_.on_stop_signal();
  exit_after(habits.takes_to_stop, 0);
}

void Shim::perform(const Guard::Freeze&) {
  if (settings_.mode == Mode::always_on) world_.fail(name_ + " pauses an always-on controller");
  world_.note(name_, "freeze");
  ++pauses;
  if (habits.will_not_freeze || tree_ != Tree::executing) return;
  tree_ = Tree::frozen;
  tell(0s, Guard::Frozen{});
}

void Shim::perform(const Guard::Thaw&) {
  world_.note(name_, "thaw");
  if (tree_ == Tree::frozen) tree_ = Tree::executing;
  listener_.on_thaw();
  check_with_referee();
}

void Shim::perform(const Guard::Kill&) {
  world_.note(name_, "kill");
  tree_ = Tree::killed;
  listener_.on_exit();
  if (habits.will_not_die) return;
  if (!std::exchange(main_exited_, true)) tell(0s, Guard::Exited{128 + SIGKILL});
  process.post(world_.between(100us, 20ms), [this] {
    tree_ = Tree::none;
    handle(Guard::Gone{.for_good = hooked});
  });
}

// The controller

// It leaves children behind, which go on until they are killed.
void Shim::exit_after(Duration delay, int status) {
  process.post(delay, [this, status, pid = pid_] {
    if (pid != pid_ || !executing() || std::exchange(main_exited_, true)) return;
    if (!hooked || (guard_ && guard_->report().alive()))
      return handle(Guard::Exited{hooked ? unknown_status : status});
    // No shim looks after it, or not yet. The container ends, and any shim with it.
    tree_ = Tree::none;
    listener_.on_exit();
    guard_ ? kill() : listener_.on_death();
  });
}

void Shim::crash_controller(int status) { exit_after(0s, status); }

std::optional<Duration> Shim::hung_for() const {
  if (!executing() || !is_controller_ || stop_signalled_) return std::nullopt;
  return stuck_since_ ? world_.now() - *stuck_since_ + 1ns : 0ns;
}

void Shim::log_fatal_line() {
  if (!guard_ || !works()) return;
  wedge_controller();
  tell(0s, Guard::LogMatched{guard_->report().process, "lost"});
}

}  // namespace leasekeeper::simulation
