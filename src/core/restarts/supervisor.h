#pragma once

#include "core/restarts/candidacy.h"
#include "core/restarts/load_shedding.h"
#include "core/restarts/restart_budget.h"
#include "core/restarts/restarter.h"

namespace leasekeeper {

// Turns what its parts want into one order for the shim: start, run, pause, stop or quit. The shim alone
// enforces the permit; nothing here is needed for "never two at once".
class Supervisor {
 public:
  struct Situation {
    const Report& report;
    const std::optional<Term>& term;
    bool permitted = false;
    bool pause_requested = false;
    bool another_leads = false;
    bool may_pause = true;  // for a pause that can wait
    bool is_built_to_exit = false;
  };

  Supervisor(const Settings& settings, const Pressure& pressure, const Findings& findings)
      : restarter(findings), settings_(settings), pressure_(pressure), findings_(findings) {}

  void on_report(Step& step, const Report& before, const Report& report);
  void on_shim_lost();
  void step_down(Step& step);
  void yield() { candidacy_.yield(); }
  void leave_lease_alone() { leaves_lease_alone_ = true; }  // it is the controller's own
  void shut_down() { shutting_down_ = true; }

  // Fills in the desired process, want, reason and quit.
  void advance(Step& step, const Situation& situation, DesiredState& desired);

  bool campaigns(Time now) const {
    return !shutting_down_ && !quit_ && !leaves_lease_alone_ && candidacy_.campaigns(now);
  }
  bool leaves_lease_alone() const { return leaves_lease_alone_; }
  bool sheds_load() const { return shedding_.is_pausing(); }
  // SIGKILL has not removed it, as when it waits for a dead volume. It runs none of its own code again.
  bool outlasts_kill(Step& step) const { return step.due_or_wake(gone_by_); }
  const RestartBudget& budget() const { return budget_; }

  Restarter restarter;

 private:
  void on_controller_campaigns(Step& step);
  void on_ended(Step& step, const Report& report);
  void fail(Step& step, int exit_status);
  bool may_start(Step& step, const Situation& situation);

  const Settings& settings_;
  const Policy policy_ = settings_.policy();
  const Pressure& pressure_;
  const Findings& findings_;
  RestartBudget budget_{settings_};
  Candidacy candidacy_{settings_.timings};
  LoadShedding shedding_{settings_, pressure_};

  std::optional<Term> term_;
  StartReason next_reason_ = StartReason::elected;
  Time start_at_ = long_ago;
  Time state_since_ = long_ago;
  Time gone_by_ = never;
  std::string_view pause_cause_;
  bool leaves_lease_alone_ = false;
  bool shutting_down_ = false;
  std::optional<int> quit_;
};

}  // namespace leasekeeper
