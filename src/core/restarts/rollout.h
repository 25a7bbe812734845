#pragma once

#include <optional>
#include <string>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// Keeps a broken release from replacing the replicas that work. A standby that runs no controller proves
// nothing by being up, so a revision counts as ready only once one of its replicas has led healthily. To
// get that chance while the old pods wait for it, a replica of a new revision asks the holder to step down.
class Rollout {
 public:
  struct Situation {
    const std::optional<LeaseRecord>& record;
    const std::string& identity;
    bool leads = false;
    bool running = false;
    bool ready = false;  // the controller, by its own probe
    int recent_failures = 0;
  };

  explicit Rollout(const Settings& settings) : settings_(settings) {}

  // True, once, when this revision has failed its trial and the Lease should go back to the old one.
  bool advance(Step& step, const Situation& situation);
  void annotate(Annotations& annotations) const;

  bool may_be_ready() const { return settings_.revision.empty() || proven_ || follows_stock_election_; }
  bool asks_for_handover() const { return asks_; }

 private:
  void follow(Step& step, const LeaseRecord& record, const std::string& identity);
  bool fails_trial(Step& step, const Situation& situation);

  const Settings& settings_;
  bool proven_ = false;
  bool follows_stock_election_ = false;  // which cannot be asked to step down, so there can be no trial
  bool replaces_another_ = false;
  bool failed_ = false;
  Time running_since_ = never;
  Time ready_since_ = never;

  std::optional<std::int32_t> followed_term_;
  Time followed_since_ = never;
  bool asks_ = false;
  bool asked_ = false;  // in the followed term
  int attempts_ = 0;
};

}  // namespace leasekeeper
