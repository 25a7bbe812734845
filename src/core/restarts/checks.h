#pragma once

#include <optional>
#include <string>

#include "core/api/pressure.h"

namespace leasekeeper {

// Asks a running controller whether it works. A false alarm is a fault, so time in which it was paused, or
// had no API server, is never held against it.
class Checks {
 public:
  Checks(const Settings& settings, Pressure& pressure) : settings_(settings), pressure_(pressure) {}

  // `sheds_load`: any pause is for --pause-on-pressure.
  void advance(Step& step, const Report& report, bool sheds_load);
  void on_result(Step& step, const ProbeResult& result);
  void on_answer(Step& step, const Answer& answer);  // of --watch-lease

  std::optional<std::string> why_stuck() const;
  // It fails its liveness probe, and the API server has been away for too long to be the excuse.
  bool unhealthy_past_outage(Time now) const;
  bool ready() const;
  bool sees_campaign() const { return findings_.campaigns; }  // for our Lease, in its metrics

  // When the process will have outlasted every check, so that its run counts as healthy.
  Time healthy_run_at() const;

  double throttled_requests() const { return throttled_requests_; }

 private:
  struct Poll {
    CallId call = 0;
    Time sent = long_ago;
    bool has_passed = false;
    int failures = 0;  // in a row

    bool finish(CallId id, bool passed);  // false if that call is not this poll's
  };

  // What is known about one process.
  struct Findings {
    std::uint64_t process = 0;
    Poll startup, health, ready, metrics, own_lease;
    std::optional<std::string> unhealthy, overdue, leaderless;
    std::optional<double> throttled_total;
    std::optional<std::string> own_lease_renewal;
    bool campaigns = false;
    int pages_without_queues = 0;
    Time work_done_until = long_ago;  // no work item that began before this is still running
    Duration own_lease_duration{};
    Time own_lease_quiet_since = long_ago;
  };

  void poll(Step& step, Poll& poll, auto request, bool eager, const ProbeTiming& timing = {}) const;
  void reset_findings(Step& step);
  bool outage_excuses(Time now) const;
  bool awaits_startup() const { return settings_.checks.startup && !findings_.startup.has_passed; }
  void on_startup(const Step& step, const ProbeResult& result);
  void on_health(const Step& step, const ProbeResult& result);
  void on_metrics(Step& step, const ControllerMetrics& metrics);
  void on_own_lease(const LeaseRecord& record, Time now);
  static void report_failure_once(Step& step, bool& reported, const std::string& message);

  const Settings& settings_;
  Pressure& pressure_;
  Findings findings_;
  bool running_ = false;
  bool stands_by_ = false;
  Time since_ = long_ago;  // the start, the resume or the end of the last outage
  std::optional<Time> shedding_since_;
  double throttled_requests_ = 0;
  bool metrics_failure_reported_ = false;
  bool missing_metric_reported_ = false;
  bool own_lease_failure_reported_ = false;
};

}  // namespace leasekeeper
