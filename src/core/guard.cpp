#include "core/guard.h"

#include <utility>

namespace leasekeeper {
namespace {

using State = ControllerState;

constexpr Duration restart_delay_without_keeper = 1s;
constexpr Duration least_time_to_freeze = 20ms;  // for a shim that was itself held up

}  // namespace

std::vector<Guard::Action> Guard::step(Time now, const Event& event) {
  now_ = now;
  wake_ = never;
  std::visit([this](const auto& happened) { on(happened); }, event);
  advance();

  const bool may_execute = report_.alive() && !frozen_ && !killed_;
  set_backstop(exclusive() && may_execute ? order_.permit.latest : never);
  if (report_.is_last()) order_.term.reset();
  report_.term = order_.term;
  report_.until = order_.term ? order_.permit.until : long_ago;
  return std::exchange(actions_, {});
}

// Events

void Guard::on(const Terminate&) { report_.quitting = report_.quitting.value_or(0); }

void Guard::on(const KeeperLost&) {
  has_keeper_ = false;
  report_.sequence = 0;
}

void Guard::on(const GuardSettings& settings) {
  // A process that was started under the other mode's rules cannot be held to these.
  if (settings.mode != settings_.mode && report_.alive()) kill(Ending::revoked);
  settings_ = settings;
  has_keeper_ = true;
}

void Guard::on(const Order& order) {
  if (exclusive() && report_.alive() && order.term != order_.term) kill(Ending::revoked);
  order_ = order;
  if (!order_.term) order_.permit = {};
  report_.sequence = order.sequence;
  if (!report_.quitting) report_.quitting = order.quit;
}

void Guard::on(const Launched& launched) { report_.pid = launched.pid; }

void Guard::on(const Exited& exited) {
  report_.exit_status = exited.status;
  prepared_ = report_.state == State::starting && exited.status == 0;
  const bool controller_unrunnable = exited.unrunnable && report_.state != State::starting;
  kill(controller_unrunnable ? Ending::unrunnable : Ending::exited);  // what it left behind
}

void Guard::on(const Frozen&) { frozen_ = report_.state == State::paused; }

void Guard::on(const Gone&) {
  const bool go_on = std::exchange(prepared_, false);
  frozen_ = killed_ = false;
  notice_given_.reset();
  report_.pid = 0;
  if (go_on && permitted() && !report_.quitting && !wants(Want::stop)) return launch(false);
  if (go_on) report_.ending = permitted() ? Ending::stopped : Ending::expired;

  report_.state = State::stopped;
  stopped_at_ = now_;
  // A controller that the stop signal ends has stopped cleanly.
  if (report_.quitting == 0 && report_.exit_status != 128 + settings_.stop_signal) {
    report_.quitting = report_.exit_status;
  }
}

void Guard::on(const LogMatched& match) {
  if (match.process != report_.process || !report_.alive() || report_.state == State::stopping) return;
  if (match.campaigns) {
    report_.campaigns = true;
  } else if (!report_.matched_line) {
    report_.matched_line = match.line;
  }
}

// Decisions

void Guard::advance() {
  if (report_.state == State::stopped) start_if_ordered();
  if (report_.state == State::paused) tend_paused();
  if (report_.state == State::running || report_.state == State::starting) tend_running();
  if (report_.state == State::stopping) tend_stopping();
}

void Guard::start_if_ordered() {
  if (report_.quitting) return;
  if (order_.process == report_.process + 1 && order_.want == Want::run && permitted()) {
    report_.reason = order_.reason;
  } else if (!exclusive() && !has_keeper_ && report_.process > 0 &&
             (report_.ending != Ending::exited || restarts_after(settings_.restart, report_.exit_status)) &&
             due(stopped_at_ + restart_delay_without_keeper)) {
    // An always-on controller must not stay down because the keeper is.
    report_.reason = StartReason::crashed;
  } else {
    return;
  }
  ++report_.process;
  report_.matched_line.reset();
  report_.campaigns = false;
  launch(settings_.before_start);
}

void Guard::tend_running() {
  const bool is_controller = report_.state == State::running;
  const bool expired = !permitted();
  if (expired && settings_.on_deadline == OnDeadline::stop) return stop(Ending::expired);
  if (expired && !is_controller) return kill(Ending::expired);
  if (report_.quitting || wants(Want::stop)) return stop(Ending::stopped);
  if (!exclusive() || !is_controller) return;

  const bool deadline_is_near = settings_.pause_signal != 0 && settings_.on_deadline == OnDeadline::pause &&
                                due(order_.permit.until - settings_.pause_notice);
  give_notice(expired || deadline_is_near || wants(Want::pause));
  const bool notice_is_over =
      wants(Want::pause) && (settings_.pause_signal == 0 || due(*notice_given_ + settings_.pause_notice));
  if (!expired && !notice_is_over) return;

  report_.state = State::paused;
  actions_.emplace_back(Freeze{});
  paused_at_ = now_;
  due(freeze_time());
}

void Guard::tend_paused() {
  // It is never woken to be stopped: by now somebody else may lead.
  if (report_.quitting || wants(Want::stop)) return kill(Ending::stopped);

  if (!permitted()) {
    const bool too_long = settings_.max_outage > 0s && due(order_.permit.until + settings_.max_outage);
    const bool will_not_freeze = !frozen_ && due(freeze_time());
    if (too_long || will_not_freeze) kill(Ending::expired);
  } else if (!wants(Want::pause)) {
    frozen_ = false;
    report_.state = State::running;
    set_backstop(order_.permit.latest);
    actions_.emplace_back(Thaw{});
  }
}

void Guard::tend_stopping() {
  if (killed_) return;
  const Time limit = settings_.on_deadline == OnDeadline::stop ? kill_time() : order_.permit.until;
  if (due(stop_by_) || (exclusive() && due(limit))) kill(report_.ending);
}

void Guard::give_notice(bool pausing) {
  if (pausing == notice_given_.has_value()) return;
  notice_given_ = pausing ? std::optional(now_) : std::nullopt;
  if (const int signal = pausing ? settings_.pause_signal : settings_.resume_signal) {
    actions_.emplace_back(Signal{signal});
  }
}

// The backstop is armed first, in case the shim is itself stopped between the two.
void Guard::launch(bool before_start) {
  report_.state = before_start ? State::starting : State::running;
  report_.started_at = now_;
  if (exclusive()) set_backstop(order_.permit.latest);
  actions_.emplace_back(
      Launch{before_start, report_.process, report_.reason, order_.holder, order_.transitions});
}

void Guard::stop(Ending ending) {
  report_.state = State::stopping;
  report_.ending = ending;
  stop_by_ = now_ + settings_.stop_timeout;
  actions_.emplace_back(Signal{settings_.stop_signal});
}

// The first cause stands, except that the end of the term overrides any.
void Guard::kill(Ending ending) {
  if (report_.state != State::stopping || ending == Ending::revoked) report_.ending = ending;
  if (ending == Ending::revoked) prepared_ = false;
  report_.state = State::stopping;
  if (!std::exchange(killed_, true)) actions_.emplace_back(Kill{});
}

void Guard::set_backstop(Time when) {
  if (std::exchange(backstop_, when) != when) actions_.emplace_back(Backstop{when});
}

// Leaves the shim time to kill the tree itself before the backstop kills the shim.
Time Guard::kill_time() const {
  return order_.permit.until + (order_.permit.latest - order_.permit.until) * 3 / 4;
}

Time Guard::freeze_time() const { return std::max(kill_time(), paused_at_ + least_time_to_freeze); }

bool Guard::due(Time time) {
  if (time <= now_) return true;
  wake_ = std::min(wake_, time);
  return false;
}

}  // namespace leasekeeper
