#pragma once

#include <optional>

#include "core/api/lease_calls.h"

namespace leasekeeper {

enum class PressureLevel { healthy, slow, throttled, unreachable };
std::string_view name(PressureLevel level);

struct Outage {
  Time last_heard;  // it truly began between this and `began`
  Time began;
  Time ended;
};

// How the API server is doing, from the Lease calls, a probe of /version and the controller's own requests.
class Pressure {
 public:
  Pressure(const Settings& settings, const LeaseCalls& calls) : settings_(settings), calls_(calls) {}

  // A standby with no controller probes seldom, so that a crowd of them costs the server little.
  void advance(Step& step, bool runs_controller);
  void on_lease_call(Time now, Time sent, Outcome outcome);
  void on_answer(Time now, const Answer& answer);
  void on_controller_sample(Time now, bool throttled, Duration latency = {});

  PressureLevel level() const { return level_; }
  // The API server answers us, if only to refuse.
  bool api_works(Time now) const { return !calls_.unanswered(now) && level_ != PressureLevel::unreachable; }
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

  void sample(Gauge& gauge, Time now, Time sent, Outcome outcome) const;
  bool track_outage(Step& step);
  void probe(Step& step, bool runs_controller);

  const Settings& settings_;
  const LeaseCalls& calls_;
  Gauge lease_calls_;
  Gauge probes_;
  Gauge controller_;
  PressureLevel level_ = PressureLevel::healthy;
  std::optional<Time> outage_began_;
  Time heard_before_outage_;
  std::optional<Outage> last_outage_;
  CallId probe_ = 0;
  bool probe_failed_ = false;
  Time probe_sent_ = long_ago;
  Time probe_retry_after_ = long_ago;
};

}  // namespace leasekeeper
