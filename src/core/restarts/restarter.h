#pragma once

#include <map>

#include "core/findings/findings.h"
#include "core/reporting/problem.h"

namespace leasekeeper {

// The one way from a finding, or a request, to a restart.
//
//   idle --> due --------------> queued --------> draining --------> stopping --> idle
//      a cause   the API server      its turn      --drain-time         the process has gone
//                works, and for a    has come      is up
//                suspicion all is quiet
//
// Until `stopping` it falls back whenever a condition no longer holds. The turn is then kept until the next
// process is ready.
class Restarter {
 public:
  struct Situation {
    bool is_built_to_exit = false;  // It has a Lease that is kept, or that would be if it won.
    Duration back_off{};
  };

  explicit Restarter(const Findings& findings) : findings_(findings) {}

  void request(Time now);
  void on_write(Time now) { wrote_at_ = now; }  // of the controller's
  void on_process_gone();

  // Gives the reason, once, when it begins to stop the process.
  std::optional<StartReason> advance(Step& step, const Situation& situation);

  bool is_draining() const { return state_ >= State::draining; }
  bool is_stopping() const { return state_ == State::stopping; }
  const Finding* stops_for() const { return is_stopping() ? &cause_ : nullptr; }
  Turn::Need need_for_turn() const;
  bool has_cause() const { return state_ != State::idle; }
  // A request that comes during a drain is met by that restart.
  bool meets_request() const {
    return is_draining() || (has_cause() && cause_.reason == StartReason::requested);
  }
  void add_problems(Time now, std::vector<Problem>& problems) const;

 private:
  enum class State { idle, due, queued, draining, stopping };

  struct History {
    int in_a_row = 0;
    Time last = long_ago;
  };

  void choose_cause(Step& step, const Situation& situation);
  bool may_go_ahead(Step& step, const Situation& situation) const;
  bool has_turn(Time now) const;
  void await_ready(Step& step);
  bool takes_turn() const {
    return settings_.policy().rolling_restarts || cause_.urgency == Urgency::in_turn;
  }
  bool cannot_wait() const { return findings_.finding() && findings_.finding()->urgency == Urgency::at_once; }
  int restarts_for(const Finding& finding) const;
  std::string_view why_not(const Finding& finding, const Situation& situation) const;

  const Findings& findings_;
  const Context& context_ = findings_.context();
  const Settings& settings_ = context_.settings;

  State state_ = State::idle;
  Finding cause_;  // unless it is idle
  Time due_since_ = long_ago;
  Time drained_at_ = never;
  bool awaits_ready_ = false;
  Time ready_since_ = never;
  Time wrote_at_ = long_ago;
  std::string_view declined_;  // why the finding that stands brings no restart
  std::map<std::string, History> history_;
};

}  // namespace leasekeeper
