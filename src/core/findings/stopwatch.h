#pragma once

#include "core/api/pressure.h"

namespace leasekeeper {

// Measures the time that can be held against a controller. A start, a pause or an outage starts it over.
class Stopwatch {
 public:
  // When a piece of evidence began, by the clock and in calm time.
  struct Mark {
    Time time = long_ago;
    Duration reading{};
  };

  Stopwatch(const Settings& settings, const Pressure& pressure) : settings_(settings), pressure_(pressure) {}

  // `sheds_load`: any pause is for --pause-on-pressure.
  void advance(Time now, const Report& report, bool sheds_load);

  bool is_running() const { return is_running_; }
  bool has_started_over() const { return has_started_over_; }  // in this step
  Time since() const { return since_; }
  bool outage_excuses(Time now) const;

  // Calm time passes only while the API server is healthy, too. has_run() wakes the core when `span` is up.
  Mark mark(Time now) const { return {now, reading(now)}; }
  [[nodiscard]] bool has_run(Wakeup& step, const Mark& mark, Duration span) const;

 private:
  void start_over(Time now);
  Duration reading(Time now) const { return counted_ + (now - std::min(calm_since_, now)); }

  const Settings& settings_;
  const Pressure& pressure_;
  std::uint64_t process_ = 0;
  bool is_running_ = false;
  bool has_started_over_ = false;
  Time since_ = long_ago;
  std::optional<Time> shedding_since_;
  Duration counted_{};
  Duration counts_from_{};
  Time calm_since_ = never;
};

}  // namespace leasekeeper
