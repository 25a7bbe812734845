#pragma once

#include "core/api/lease_calls.h"
#include "core/safety/lease_view.h"

namespace leasekeeper {

// Keeps the view fresh: with a watch where there is one, and with reads where it is silent or forbidden.
class LeaseWatch {
 public:
  LeaseWatch(const Settings& settings, LeaseCalls& calls, const LeaseView& view)
      : timings_(settings.timings),
        paces_like_stock_(settings.policy().paces_like_stock),
        calls_(calls),
        view_(view) {}

  // A holder learns from its own writes, so it does not poll. Nothing is read before `not_before`.
  void advance(Step& step, bool holding, Time not_before);
  void keep_watching(Step& step, bool is_wanted);

  bool on_event(Time now, const WatchEvent& event);  // false if it is not from the current watch
  void on_watch_end(Step& step, const Answer& answer);
  void drop_watch(Step& step) { step.cancel(watch_); }

  // A write found the view out of date. No write can succeed until it has been refreshed.
  void on_conflict();
  void on_refreshed() { stale_ = false; }

  bool fresh() const { return view_.known() && !stale_; }
  bool watching() const { return watch_ != 0; }

 private:
  Time next_read(bool holding) const;

  const Timings& timings_;
  const bool paces_like_stock_;
  LeaseCalls& calls_;
  const LeaseView& view_;
  bool stale_ = false;
  Time last_read_ = long_ago;
  Duration jitter_{};  // for the next read, if the last has failed

  CallId watch_ = 0;
  std::uint64_t watch_version_ = 0;
  Time watch_heard_ = long_ago;
  Time watch_behind_since_ = never;
  Time next_watch_ = long_ago;
  bool watch_denied_ = false;
};

}  // namespace leasekeeper
