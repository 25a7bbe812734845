#pragma once

#include <deque>

#include "core/restarts/supervisor.h"

namespace leasekeeper {

// Follows the decisions of each step, and adds to the one that ends an interruption its cause, length and
// outcome. Nothing here changes what the replica does.
class Interruptions {
 public:
  struct Situation {
    const Report& report;
    const Finding* restart_cause;  // while the keeper stops the process for it
    bool exits_on_loss = false;
    bool stands_by = false;  // Its controller is not to run.
  };

  Interruptions(const Settings& settings, const Pressure& pressure)
      : settings_(settings), pressure_(pressure) {}

  void advance(Step& step, const Situation& situation);
  void annotate(Annotations& annotations) const;

 private:
  struct Open {
    Interruption what;
    Time since;
  };

  void on_decision(Step& step, Decision& decision, const Situation& situation);
  void on_paused(Time now, Decision& decision);
  void blame_api_server(Interruption& interruption) const;
  void end(const Step& step, std::optional<Open>& open, const char* outcome, Decision& decision);

  const Settings& settings_;
  const Pressure& pressure_;
  std::optional<Open> pause_, brake_, hold_, restart_;
  bool lapsed_ = false;  // The pause is for a Lease that could not be renewed.
  std::deque<std::string> recent_;
};

}  // namespace leasekeeper
