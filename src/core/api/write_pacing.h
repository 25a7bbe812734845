#pragma once

#include "core/api/lease_calls.h"
#include "core/safety/lease_view.h"

namespace leasekeeper {

// When the next attempt to write the Lease goes out, and which duration it asks for. This decides how well a
// slow API server is ridden out. Any answer that it gives is safe.
class WritePacing {
 public:
  WritePacing(const Settings& settings, LeaseCalls& calls, const LeaseView& view)
      : settings_(settings), timings_(settings.timings), calls_(calls), view_(view) {}

  void on_sent(Step& step, bool renewal);
  void on_conflict(Time now, Time deadline);
  void on_write_seen_by_watch(Time now);
  void on_write_answered() { reply_awaited_until_ = long_ago; }
  // A stock elector may still stand by and ignore a stretch, so none is made for ten minutes.
  void on_stock_holder(Time now) { stock_holder_seen_at_ = now; }
  void write_at_once() { attempted_at_ = long_ago; }

  Time next_attempt() const { return after_last_attempt(calls_.hedge_delay()); }
  Time next_renewal_attempt(Step& step, Time renewed_at, Time deadline) const;
  Time last_attempts_from(Time deadline) const;

  Duration wanted_duration(Time now) const;
  // Whether a write that has just been acknowledged grants less than another round trip.
  bool is_too_short(Time now, Time sent, Time deadline);

 private:
  Time after_last_attempt(Duration interval) const;
  Duration shortest_interval() const { return timings_.retry_period / 8; }

  const Settings& settings_;
  const Timings& timings_;
  LeaseCalls& calls_;
  const LeaseView& view_;
  std::uint64_t attempted_version_ = 0;
  Time attempted_at_ = long_ago;
  Duration jitter_{};  // for the next attempt
  Duration drift_{};   // its sum
  Time stock_holder_seen_at_ = long_ago;
  Time reply_awaited_until_ = long_ago;
};

}  // namespace leasekeeper
