#pragma once

#include <optional>
#include <string>

#include "core/pressure.h"

namespace leasekeeper {

// Asks a running controller whether it works. A false alarm is a fault, so time in which it was paused, or
// had no API server, is never held against it.
class Checks {
 public:
  Checks(const Settings& settings, Pressure& pressure, const Contact& contact)
      : settings_(settings), pressure_(pressure), contact_(contact) {}

  void advance(Step& step, const Report& report);
  void on_answer(Step& step, const Answer& answer);

  std::optional<std::string> why_stuck() const;
  bool ready() const;

  // When the process will have outlasted every check, so that its run counts as healthy.
  Time proven_at() const;

  double throttled_requests() const { return throttled_requests_; }

 private:
  struct Poll {
    CallId call = 0;
    Time sent = long_ago;
    bool has_passed = false;
    int failures = 0;  // in a row
  };

  // What is known about one process.
  struct Findings {
    std::uint64_t process = 0;
    Poll health, ready, metrics, own_lease;
    std::optional<std::string> unhealthy, overdue, leaderless;
    std::optional<double> throttled_total;
    std::optional<std::string> own_lease_renewal;
    Duration own_lease_duration{};
    Time own_lease_quiet_since = long_ago;
  };

  void poll(Step& step, Poll& poll, Target target, bool eager) const;
  void start_afresh(Step& step);
  void on_health(const Step& step, const LeaseReply& reply);
  void on_metrics(const Step& step, const ControllerMetrics& metrics);
  void on_own_lease(const LeaseRecord& record, Time now);
  static void complain_once(Step& step, bool& complained, const std::string& message);

  const Settings& settings_;
  Pressure& pressure_;
  const Contact& contact_;
  Findings findings_;
  bool running_ = false;
  Time since_ = long_ago;  // the start, the resume or the end of the last outage
  double throttled_requests_ = 0;
  bool complained_of_metrics_ = false;
  bool complained_of_own_lease_ = false;
};

}  // namespace leasekeeper
