#pragma once

#include <optional>
#include <string>

#include "core/restarts/checks.h"
#include "core/restarts/restart_budget.h"
#include "core/restarts/restart_lock.h"
#include "core/restarts/restart_turn.h"
#include "core/verdicts/verdicts.h"

namespace leasekeeper {

// Decides when the controller is started, paused, restarted and stopped, and whether we want the Lease.
// The shim alone enforces the permit; nothing here is needed for "never two at once".
class Supervisor {
 public:
  struct Situation {
    const Report& report;
    const std::optional<Term>& term;
    bool permitted = false;
    bool pause_requested = false;
    bool another_leads = false;
    bool may_pause = true;  // for a pause that can wait
  };

  Supervisor(const Settings& settings, const Pressure& pressure, const Checks& checks, Verdicts& verdicts,
             const RestartLock& lock, const RestartTurn& turn)
      : settings_(settings),
        pressure_(pressure),
        checks_(checks),
        verdicts_(verdicts),
        lock_(lock),
        turn_(turn),
        budget_(settings) {}

  void on_report(Step& step, const Report& before, const Report& report);
  void on_shim_lost();
  void on_stopped_renewing(Step& step);
  void request_restart(Time now);
  void step_down(Step& step);
  void yield() { yielding_ = true; }
  void leave_lease_alone() { leaves_lease_alone_ = true; }  // it is the controller's own
  bool leaves_lease_alone() const { return leaves_lease_alone_; }
  void shut_down();

  // Fills in the desired process, want, reason and quit.
  void advance(Step& step, const Situation& situation, DesiredState& desired);

  bool campaigns(Time now) const {
    return !shutting_down_ && !quit_ && !yielding_ && !leaves_lease_alone_ && now >= campaign_at_;
  }
  bool wants_lock() const {
    return settings_.policy().rolling_restarts && ((restart_ && restart_->cleared) || awaits_ready_);
  }
  RestartTurn::Need need_for_turn() const;
  bool shedding_load() const { return shedding_since_.has_value(); }
  bool draining() const { return restart_ && restart_->drained_at; }
  // SIGKILL has not removed it, as when it waits for a dead volume. It runs none of its own code again.
  bool outlasts_kill(Step& step) const { return step.due_or_wake(gone_by_); }
  bool waits_for_stalled_lock(Time now) const;
  const RestartBudget& budget() const { return budget_; }

 private:
  struct Restart {
    StartReason reason;
    std::string why;
    Time since;
    bool for_verdict = false;  // The replica may be serving, so it takes its turn.
    bool cleared = false;      // nothing but the lock holds it back
    std::optional<Time> drained_at;
    bool stopping = false;
  };

  void on_controller_campaigns(Step& step);
  void await_ready(Step& step);
  void on_ended(Step& step, const Report& report);
  void on_exited(Step& step, const Report& report);
  void fail(Step& step, int exit_status);

  void find_reason_to_restart(Step& step, const Report& report);
  void carry_out_restart(Step& step, const Report& report);
  bool may_start(Step& step, const Situation& situation);
  bool sheds_load(Step& step);

  const Settings& settings_;
  const Pressure& pressure_;
  const Checks& checks_;
  Verdicts& verdicts_;
  const RestartLock& lock_;
  const RestartTurn& turn_;
  RestartBudget budget_;

  std::optional<Term> term_;
  StartReason next_reason_ = StartReason::elected;
  Time start_at_ = long_ago;
  std::optional<Time> held_back_since_;
  std::optional<Restart> restart_;
  bool awaits_ready_ = false;  // the process that follows a planned restart
  Time ready_since_ = never;
  Time state_since_ = long_ago;
  Time outage_settled_ = long_ago;
  Time gone_by_ = never;

  std::string_view pause_cause_;
  std::optional<Time> shedding_since_;
  Time shed_again_at_ = long_ago;

  bool yielding_ = false;
  bool stepping_down_ = false;
  Time campaign_at_ = long_ago;
  bool leaves_lease_alone_ = false;
  bool shutting_down_ = false;
  std::optional<int> quit_;
};

}  // namespace leasekeeper
