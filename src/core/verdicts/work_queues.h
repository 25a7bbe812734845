#pragma once

#include <map>

#include "core/settings.h"
#include "core/step.h"
#include "core/verdicts/finding.h"
#include "core/verdicts/stopwatch.h"

namespace leasekeeper {

// Whether a work queue has items waiting and finishes none, by a metrics page that was found and not given.
// Nobody has said how long its work may take, so that is a warning long before it is a restart.
class WorkQueues {
 public:
  static constexpr Duration restart_after = 1h;

  WorkQueues(const Settings& settings, const Stopwatch& stopwatch)
      : settings_(settings), stopwatch_(stopwatch) {}

  void on_result(Step& step, const ProbeResult& result);
  std::optional<Finding> advance(Step& step);
  void forget(Step& step);

 private:
  struct Stall {
    Stopwatch::Mark mark;
    double finished = 0;
  };

  const Settings& settings_;
  const Stopwatch& stopwatch_;
  std::map<std::string, Stall> stalls_;  // by the queue's name
  std::optional<Finding> finding_;
  CallId probe_ = 0;
  std::optional<Stopwatch::Mark> probed_;
  int useless_pages_ = 0;  // in a row
};

}  // namespace leasekeeper
