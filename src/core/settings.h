#pragma once

#include <algorithm>
#include <csignal>
#include <string>
#include <string_view>

#include "core/clock.h"

namespace leasekeeper {

enum class Mode { exclusive, always_on };
enum class Form { wrapper, sidecar, attach };
enum class OnDeadline { pause, stop };
enum class RestartPolicy { always, on_failure, no_restart };
enum class ReadyWhen { healthy, leading };

std::string_view name(Mode mode);

inline bool restarts_after(RestartPolicy policy, int exit_status) {
  return policy == RestartPolicy::always || (policy == RestartPolicy::on_failure && exit_status != 0);
}

// client-go compares a Lease's times in whole seconds, so it may take over this much before the expiry.
inline constexpr Duration client_go_resolution = 1s;
inline constexpr Duration least_margin = client_go_resolution + 200ms;

struct Timings {
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
  Duration max_lease_duration = 60s;

  // From the deadline to the expiry. It stays the same when the Lease is stretched.
  Duration margin() const { return lease_duration - renew_deadline; }

  // From the deadline to the moment by which the controller is still, whatever it takes.
  // The rest of the margin allows for client-go and for clocks that run at different rates.
  Duration grace() const { return (margin() - client_go_resolution) * 4 / 5; }

  // The longest outage that never pauses the controller: it may begin just as a renewal is due.
  Duration slack() const { return renew_deadline - retry_period; }
};

// What the shim needs to know to act by itself.
struct GuardSettings {
  Mode mode = Mode::exclusive;
  OnDeadline on_deadline = OnDeadline::pause;
  RestartPolicy restart = RestartPolicy::always;
  int stop_signal = SIGTERM;
  int pause_signal = 0;  // 0: none
  int resume_signal = 0;
  Duration stop_timeout = 20s;
  Duration max_outage = 2min;  // 0: no limit
  Duration pause_notice = 2s;  // how far the pause signal comes ahead of the pause
  bool before_start = false;
};

struct CheckSettings {
  bool health = false;
  bool ready = false;
  bool metrics = false;
  bool own_lease = false;
  Duration start_timeout = 1min;
  Duration max_reconcile_time = 10min;
};

struct Settings {
  std::string identity;
  bool identity_is_fixed = false;  // by --identity; otherwise a restarted keeper takes the shim's
  Form form = Form::wrapper;
  Timings timings;
  GuardSettings guard;
  CheckSettings checks;
  ReadyWhen ready_when = ReadyWhen::healthy;
  int max_restarts = 5;
  bool evict_when_stuck = false;
  bool pause_on_pressure = false;
  Duration slow_latency = 1s;
  Duration probe_interval = 10s;
  Duration drain_time = 0s;

  bool exclusive() const { return guard.mode == Mode::exclusive; }
};

}  // namespace leasekeeper
