#pragma once

#include <string>

#include "core/lease_view.h"

namespace leasekeeper {

// Always-on replicas take turns at planned restarts by holding the Lease <lease>-restart.
class Turn {
 public:
  explicit Turn(const Settings& settings) : settings_(settings), view_(settings.timings) {}

  // Takes and keeps the turn while it is wanted, and gives it back afterwards.
  void advance(Step& step, bool wanted, const std::string& identity);
  void on_answer(Step& step, const Answer& answer);

  bool ours(Time now) const { return now < ours_until_ || now >= unguarded_from_; }
  // Another replica has kept the turn for longer than any restart takes.
  bool stalled(Time now) const { return now >= stalled_from_; }

  // Whether the turn before ours was under way when an outage began, and so may have caused it.
  bool explains(Time outage) const { return previous_began_ <= outage && outage <= previous_ended_; }

 private:
  Duration length() const;
  bool names_us() const;
  void note_previous(Step& step);
  void write(Step& step, const std::string& holder);

  const Settings& settings_;
  LeaseView view_;
  CallId call_ = 0;
  bool call_is_read_ = false;
  bool may_write_ = false;  // the view was read a moment ago
  Time next_call_ = long_ago;
  std::string claim_;  // the acquireTime by which we know a turn of ours; empty once it is given back
  Time claim_sent_ = long_ago;
  Time ours_until_ = long_ago;
  Time unguarded_from_ = never;
  bool complained_ = false;
  std::string previous_claim_;
  Time stalled_from_ = never;
  Time previous_began_ = never;
  Time previous_ended_ = long_ago;
};

}  // namespace leasekeeper
