#pragma once

#include <optional>
#include <string>

#include "core/checks.h"
#include "core/ladder.h"
#include "core/turn.h"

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
  };

  Supervisor(const Settings& settings, const Contact& contact, const Pressure& pressure, const Checks& checks,
             const Turn& turn)
      : settings_(settings),
        contact_(contact),
        pressure_(pressure),
        checks_(checks),
        turn_(turn),
        ladder_(settings) {}

  void on_report(Step& step, const Report& before, const Report& report);
  void on_shim_lost();
  void request_restart(Time now);
  void step_down(Step& step);
  void shut_down();

  // Fills in the order's process, want, reason and quit.
  void advance(Step& step, const Situation& situation, Order& order);

  bool campaigns(Time now) const { return !shutting_down_ && !quit_ && !yielding_ && now >= campaign_at_; }
  bool wants_turn() const {
    return !settings_.exclusive() && ((restart_ && restart_->cleared) || awaits_ready_);
  }
  bool draining() const { return restart_ && restart_->drained_at; }
  // As when it waits in the kernel for a dead volume. It runs none of its own code again.
  bool outlasts_kill(Step& step) const { return step.due(gone_by_); }
  bool api_works(Time now) const;
  const Ladder& ladder() const { return ladder_; }

 private:
  struct Restart {
    StartReason reason;
    std::string why;
    Time since;
    bool cleared = false;  // nothing but the turn holds it back
    std::optional<Time> drained_at;
    bool stopping = false;
  };

  void on_ended(Step& step, const Report& report);
  void on_exited(Step& step, const Report& report);
  void fail(Step& step);

  void find_reason_to_restart(Step& step, const Report& report);
  void carry_out_restart(Step& step, const Report& report);
  bool may_start(Step& step, const Situation& situation);
  bool sheds_load(Step& step);

  const Settings& settings_;
  const Contact& contact_;
  const Pressure& pressure_;
  const Checks& checks_;
  const Turn& turn_;
  Ladder ladder_;

  std::optional<Term> term_;
  StartReason next_reason_ = StartReason::elected;
  Time start_at_ = long_ago;
  std::optional<Time> held_back_since_;
  std::optional<Restart> restart_;
  bool awaits_ready_ = false;  // the process that follows a planned restart
  Time outage_settled_ = long_ago;
  Time gone_by_ = never;

  std::string_view pause_cause_;
  std::optional<Time> shedding_since_;
  Time shed_again_at_ = long_ago;

  bool yielding_ = false;
  Time campaign_at_ = long_ago;
  bool shutting_down_ = false;
  std::optional<int> quit_;
};

}  // namespace leasekeeper
