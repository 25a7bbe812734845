#pragma once

#include <optional>

#include "core/api/lease_calls.h"

namespace leasekeeper {

enum class PressureLevel { healthy, slow, throttled, unreachable };
std::string_view name(PressureLevel level);

// An API server that has just started refuses everybody until it has loaded its roles, and is not ready.
inline constexpr Duration longest_server_start = 10s;

struct Outage {
  Time last_heard;  // it truly began between this and `began`
  Time began;
  Time ended;
};

// How the API server is doing, from the Lease calls, a probe of /version and the controller's own requests.
class Pressure {
 public:
  explicit Pressure(const Settings& settings) : settings_(settings) {}

  // The calls that tell an outage. With none, the probes of /version have to.
  void follow(const LeaseCalls* calls) { lease_calls_ = calls; }
  bool follows(const LeaseCalls* calls) const { return lease_calls_ == calls; }
  const LeaseCalls& calls() const { return lease_calls_ != nullptr ? *lease_calls_ : probe_calls_; }

  // A standby with no controller probes seldom, so that a crowd of them costs the server little.
  void advance(Step& step, bool runs_controller);
  void on_lease_call(Time now, Time sent, Outcome outcome);
  void on_answer(Step& step, const Answer& answer);
  // Of its own calls on a Lease. After a failure the next probe comes soon.
  void on_controller_failure(Time now);
  void on_controller_answered() { controller_failed_at_ = long_ago; }
  void on_controller_sample(Time now, bool throttled, Duration latency = {});

  PressureLevel level() const { return level_; }
  // The API server answers us, if only to refuse.
  bool api_works(Time now) const { return !calls().unanswered(now) && level_ != PressureLevel::unreachable; }
  // While an elector keeps trying through an outage, the keeper adds only one call a minute to find its end.
  bool is_probed_by_controller(Wakeup& step, Time last_own_call) const;
  bool controller_is_failing() const { return controller_failed_at_ != long_ago; }
  const std::optional<Outage>& last_outage() const { return last_outage_; }

 private:
  // One source's opinion. Two bad samples close together raise it, and three good ones in a row clear it.
  // The sources are kept apart because a FlowSchema can make Lease calls quick while the rest wait.
  class Gauge {
   public:
    void add(Time now, PressureLevel sample);
    PressureLevel level(Step& step, Duration memory) const;
    bool calm() const { return good_in_a_row_ >= enough_good; }

   private:
    static constexpr int enough_good = 3;
    PressureLevel level_ = PressureLevel::healthy;
    int good_in_a_row_ = enough_good;
    Time last_bad_ = long_ago;
  };

  void sample(Gauge& gauge, Time now, Time sent, Outcome outcome);
  bool track_outage(Step& step);
  void probe(Step& step, bool runs_controller);
  void probe_for_outage(Step& step);

  const Settings& settings_;
  const LeaseCalls* lease_calls_ = nullptr;
  LeaseCalls probe_calls_{settings_.timings, {}, Target::version};
  bool suspect_ = false;
  Time controller_failed_at_ = long_ago;
  Gauge leases_;
  Gauge probes_;
  Gauge controller_;
  PressureLevel level_ = PressureLevel::healthy;
  std::optional<Time> outage_began_;
  Time heard_before_outage_;
  Time responded_at_ = long_ago;
  std::optional<Outage> last_outage_;
  CallId probe_ = 0;
  bool probe_failed_ = false;
  Time probe_sent_ = long_ago;
  Time probe_retry_after_ = long_ago;
};

}  // namespace leasekeeper
