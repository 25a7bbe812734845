#pragma once

#include <map>

#include "core/settings.h"
#include "core/step.h"
#include "core/verdicts/finding.h"
#include "core/verdicts/stopwatch.h"

namespace leasekeeper {

// Whether a process goes on presenting a token that the pod no longer has, and that the API server refuses.
class StaleTokens {
 public:
  StaleTokens(const Settings& settings, const Stopwatch& stopwatch)
      : settings_(settings), stopwatch_(stopwatch) {}

  void on_replies(Step& step, const OldToken& token);
  void on_answer(const Answer& answer);
  std::optional<Finding> finding(Time now) const;
  void forget(Step& step);

 private:
  struct Refusals {
    Stopwatch::Mark first;
    int count = 0;
    bool confirmed = false;  // The keeper's own token was accepted afterwards.
  };

  const Settings& settings_;
  const Stopwatch& stopwatch_;
  std::map<std::size_t, Refusals> tokens_;
  CallId check_ = 0;
  std::size_t checked_ = 0;
};

}  // namespace leasekeeper
