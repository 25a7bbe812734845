#pragma once

#include "core/api/pressure.h"

namespace leasekeeper {

// Takes a process that starts in an outage through it. Most programs exit if their first read fails, and then
// sit in the kubelet's back-off, so the relay holds those reads until the API server says that it is ready.
class StartHold {
 public:
  StartHold(const Settings& settings, const Pressure& pressure) : settings_(settings), pressure_(pressure) {}

  void on_traffic(Time now, const RelayTraffic& traffic);
  void on_answer(Step& step, const Answer& answer);
  void advance(Step& step, const Report& report);

  bool holds() const { return held_since_ != never; }
  const std::string& error() const { return error_; }  // of the keeper's own last attempt

 private:
  Duration limit(Step& step, const Report& report) const;
  void release(Step& step);

  const Settings& settings_;
  const Pressure& pressure_;
  std::uint64_t process_ = 0;
  bool has_started_ = false;  // It has had a reply, or the API server was there when it began.
  bool was_observed_ = false;
  Duration limit_{};

  Time waited_at_ = long_ago;  // when the relay last said that reads wait
  Time held_since_ = never;
  Time answers_since_ = never;
  CallId probe_ = 0;
  Time probed_at_ = long_ago;
  std::string error_;
};

}  // namespace leasekeeper
