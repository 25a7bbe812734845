#pragma once

#include <string>

#include "core/safety/lease_view.h"

namespace leasekeeper {

// The Lease <lease>-restart, which lets one replica at a time make a planned restart.
class RestartLock {
 public:
  explicit RestartLock(const Settings& settings) : settings_(settings), view_(settings.timings) {}

  // Takes and keeps the lock while it is wanted, and gives it back afterwards.
  void advance(Step& step, bool wanted, const std::string& identity);
  void on_answer(Step& step, const Answer& answer);

  bool ours(Time now) const { return now < ours_until_ || now >= unguarded_from_; }
  // The lock has not changed hands for longer than any restart takes: it is kept, or cannot be written.
  bool stalled(Time now) const { return now >= stalled_from_; }

  // Whether the restart before ours was under way when an outage began, and so may have caused it.
  bool explains(Time outage) const { return previous_began_ <= outage && outage <= previous_ended_; }

 private:
  Duration length() const;
  Duration longest_wait(Step& step) const;
  bool names_us() const;
  void note_previous(Step& step);
  void write(Step& step, const std::string& holder);

  const Settings& settings_;
  LeaseView view_;
  CallId call_ = 0;
  bool call_is_read_ = false;
  bool may_write_ = false;  // the view was read a moment ago
  Time next_call_ = long_ago;
  // The acquireTime and holder by which we know our own hold on it. The time alone will not do: replicas that
  // wait for the lock fall into step, and can claim it in the same microsecond.
  std::string claim_;  // empty once it is given back
  std::string claimant_;
  Time claim_sent_ = long_ago;
  Time ours_until_ = long_ago;
  Time unguarded_from_ = never;
  bool reported_ = false;
  std::string previous_claim_;
  Time stalled_from_ = never;
  Time previous_began_ = never;
  Time previous_ended_ = long_ago;
};

}  // namespace leasekeeper
