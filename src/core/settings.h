#pragma once

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>

#include "core/clock.h"
#include "core/policy.h"

namespace leasekeeper {

enum class Form { wrapper, sidecar, hook, attach };
enum class OnDeadline { pause, stop };
// Which Leases proxy mode keeps. --on-deadline auto gives `earned`; pause or stop, `every_election`; pass,
// `none`.
enum class Keeping { earned, every_election, none };
enum class RestartPolicy { always, on_failure, no_restart };
enum class ReadyWhen { healthy, leading };

inline bool restarts_after(RestartPolicy policy, int exit_status) {
  return policy == RestartPolicy::always || (policy == RestartPolicy::on_failure && exit_status != 0);
}

// client-go compares a Lease's times in whole seconds, so it may take over this much before the expiry.
inline constexpr Duration client_go_resolution = 1s;
inline constexpr Duration least_margin = client_go_resolution + 200ms;

inline constexpr Duration longest_proxied_margin = 5s;
inline constexpr int usual_stretch =
    4;  // --max-lease-duration in durations, where a Lease is stretched at all

struct Timings {
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
  Duration max_lease_duration = 60s;

  bool operator==(const Timings&) const = default;

  // The Lease holds whole seconds.
  Duration written_duration() const { return std::chrono::ceil<std::chrono::seconds>(lease_duration); }

  // From the deadline to the expiry. It stays the same when the Lease is stretched.
  Duration margin() const { return lease_duration - renew_deadline; }

  // From the deadline to the moment by which the controller must be frozen or dead.
  // The rest of the margin allows for client-go and for clocks that run at different rates.
  Duration grace() const { return (margin() - client_go_resolution) * 4 / 5; }

  // The longest outage that never pauses the controller: it may begin just as a renewal is due.
  Duration slack() const { return renew_deadline - retry_period; }

  // A Lease that lasts longer is still waited for, but the wait is reported.
  Duration longest_usual_wait() const { return 2 * max_lease_duration; }
};

// The durations that a proxied controller may ask for. A shorter one leaves no room for the margin.
inline constexpr Duration shortest_proxied_duration = 2s;
inline constexpr Duration longest_proxied_duration = 24h;
inline constexpr std::size_t longest_identity = 512;

// In proxy mode, the timings that flags give. The others follow from the controller's duration.
struct GivenTimings {
  std::optional<Duration> lease_duration, renew_deadline, retry_period, max_lease_duration;

  // The margin is a third of the duration, but no more than safety needs. A longer Lease is renewed more
  // often than in proportion, so that its pause comes no sooner than the controller would have given up. What
  // is given is shortened only where it would be unsafe.
  Timings for_duration(Duration controllers) const {
    const Duration duration = lease_duration.value_or(controllers);
    const Duration margin = std::min(duration / 3, longest_proxied_margin);
    const Duration deadline = std::min(renew_deadline.value_or(duration - margin), duration - least_margin);
    const Duration period = std::clamp(Timings().retry_period, duration / 10, duration * 2 / 15);
    // Many electors count by their own duration, and would take a stretched Lease too soon.
    return {duration, deadline, std::min(retry_period.value_or(period), deadline * 4 / 5),
            std::max(max_lease_duration.value_or(duration), duration)};
  }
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
  Duration max_outage = 2min;  // the longest pause; 0: no limit
  Duration pause_notice = 2s;  // how far the pause signal comes ahead of the pause
  bool before_start = false;

  Policy policy() const { return policy_of(mode); }
};

inline constexpr int default_http_port = 4040;
inline constexpr std::uint16_t default_proxy_port = 4041;
inline constexpr int probe_failure_threshold = 3;

struct ProbeTiming {
  std::optional<Duration> period, timeout;
  int failures = probe_failure_threshold;
};

struct CheckSettings {
  bool health = false;
  bool ready = false;
  bool metrics = false;
  bool own_lease = false;
  Duration start_timeout = 1min;
  Duration max_reconcile_time = 10min;
  bool startup = false;
  ProbeTiming health_timing, ready_timing;
  bool found_metrics = false;  // a page that the pod declares, where none is given
};

// The defaults here are those of the flags.
struct Settings {
  std::string lease;            // in proxy mode it may be empty
  std::string given_namespace;  // --namespace, which limits the Leases that proxy mode takes
  std::string identity;
  bool identity_is_fixed = false;  // by --identity; otherwise a restarted keeper takes the shim's
  Form form = Form::wrapper;
  Timings timings;
  GivenTimings given_timings;
  Keeping keeping = Keeping::earned;
  bool max_outage_is_given = false;
  GuardSettings guard;
  CheckSettings checks;
  ReadyWhen ready_when = ReadyWhen::healthy;
  int max_restarts = 5;
  bool evict_when_stuck = false;
  bool pause_on_pressure = false;
  Duration slow_latency = 1s;
  Duration probe_interval = 10s;
  std::optional<Duration> drain_time;
  Duration stuck_after = 5min;  // 0: nothing is looked for that no flag asks for
  bool exit_on_crash_loop = false;
  std::string revision;  // of the pod's template; empty if it is not known
  Duration min_ready_time = 10s;
  bool label_pod = false;
  bool observe_only = false;
  std::string refused_flag;  // with --fail-open, the usage error because of which it only observes
  std::string version;       // these two are for the holder's report
  std::string pod;

  Policy policy() const { return guard.policy(); }
  // A replica that takes its turn to restart may be serving.
  Duration drain(bool takes_turn) const { return drain_time.value_or(takes_turn ? 5s : 0s); }
  // For how long an API server that does not answer is taken for an outage, and not for a wrong address.
  Duration longest_excuse() const {
    return guard.max_outage > 0s ? guard.max_outage : GuardSettings().max_outage;
  }
};

}  // namespace leasekeeper
