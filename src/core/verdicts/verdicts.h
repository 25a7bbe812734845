#pragma once

#include "core/api/pressure.h"
#include "core/reporting/problem.h"
#include "core/verdicts/campaigns.h"
#include "core/verdicts/stale_tokens.h"
#include "core/verdicts/watches.h"
#include "core/verdicts/work_queues.h"

namespace leasekeeper {

class Leadership;

// Notices a proxied controller that is up but useless, from what passes through the relay. A false restart is
// the worse mistake, so evidence has to stand while the API server is healthy and the controller runs.
class Verdicts {
 public:
  Verdicts(const Settings& settings, const Pressure& pressure) : settings_(settings), pressure_(pressure) {}

  void on(Step& step, const Event& event);
  void advance(Step& step, const Report& report, const Leadership& leadership);

  const std::optional<Finding>& finding() const { return finding_; }
  bool calls_for_restart() const { return finding_ && !finding_->only_warns && !restarts_do_not_help_; }
  void on_restart(Time now);

  std::optional<Problem> problem() const;  // a finding that no restart will mend
  const LeaseName& shared_lease() const { return campaigns_.shared_lease(); }

 private:
  struct Restarts {
    int in_a_row = 0;
    Time last = long_ago;
  };

  bool is_on() const { return settings_.policy().answers_election && settings_.stuck_after > 0s; }
  void forget_process(Step& step);
  void announce(Step& step, std::optional<Finding> finding);

  const Settings& settings_;
  const Pressure& pressure_;
  Stopwatch stopwatch_;
  Watches watches_{settings_, stopwatch_};
  Campaigns campaigns_{settings_, stopwatch_};
  StaleTokens tokens_{settings_, stopwatch_};
  WorkQueues queues_{settings_, stopwatch_};

  std::uint64_t process_ = 0;  // 0: none is known to live
  Time forgotten_at_ = long_ago;
  std::optional<Finding> finding_;  // in the words in which it was announced
  bool restarts_do_not_help_ = false;
  std::array<Restarts, verdict_names.size()> restarts_;
};

}  // namespace leasekeeper
