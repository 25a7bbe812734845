#include "cli/run_options.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/cluster_flags.h"
#include "cli/values.h"
#include "kube/leases.h"

namespace leasekeeper::cli {
namespace {

constexpr Duration shortest_interval = 10ms;
constexpr Duration shortest_stuck_after = 1s;  // the relay reports twice a second
constexpr std::size_t longest_revision = 128;

Duration read_interval(const Arguments& arguments, const std::string& flag) {
  const auto interval = arguments.duration(flag);
  if (interval < shortest_interval)
    arguments.reject(flag, "make it at least " + format_duration(shortest_interval));
  return interval;
}

Mode read_mode(const Arguments& arguments) { return mode_named(arguments.text("mode")); }

GivenTimings read_given_timings(const Arguments& arguments) {
  const auto given = [&](const char* flag) {
    return arguments.given(flag) ? std::optional(arguments.duration(flag)) : std::nullopt;
  };
  return {given("lease-duration"), given("renew-deadline"), given("retry-period"),
          given("max-lease-duration")};
}

Timings read_timings(const Arguments& arguments) {
  Timings timings{.lease_duration = arguments.duration("lease-duration"),
                  .renew_deadline = arguments.duration("renew-deadline"),
                  .retry_period = read_interval(arguments, "retry-period")};
  const bool is_proxied = policy_of(read_mode(arguments)).has_relay;
  if (is_proxied) {
    // Until the controller has stated its duration, what is not given is made to fit what is.
    const auto given = read_given_timings(arguments);
    const auto fitting = given.for_duration(
        std::max({timings.lease_duration, timings.renew_deadline * 3 / 2, timings.retry_period * 15 / 2}));
    timings = {fitting.lease_duration, given.renew_deadline.value_or(fitting.renew_deadline),
               given.retry_period.value_or(fitting.retry_period)};
  }
  if (timings.margin() < least_margin) {
    arguments.reject(
        "lease-duration",
        fmt::format("it must exceed --renew-deadline ({}) by at least {}, so that the controller is "
                    "stopped before anyone can take over; raise it or lower the deadline",
                    format_duration(timings.renew_deadline), format_duration(least_margin)));
  }
  if (timings.renew_deadline * 5 <= timings.retry_period * 6) {
    arguments.reject(
        "renew-deadline",
        fmt::format("it must be more than 1.2 times --retry-period ({}), so that a renewal has time "
                    "to succeed; raise it or lower the retry period",
                    format_duration(timings.retry_period)));
  }

  timings.max_lease_duration = arguments.given("max-lease-duration")
                                   ? arguments.duration("max-lease-duration")
                                   : (is_proxied ? 1 : usual_stretch) * timings.lease_duration;
  if (timings.max_lease_duration < timings.lease_duration) {
    arguments.reject("max-lease-duration", fmt::format("make it at least --lease-duration ({})",
                                                       format_duration(timings.lease_duration)));
  }
  return timings;
}

GuardSettings read_guard(const Arguments& arguments, const Timings& timings) {
  const auto& restart = arguments.text("restart");
  return {.mode = read_mode(arguments),
          .on_deadline = arguments.text("on-deadline") == "stop" ? OnDeadline::stop : OnDeadline::pause,
          .restart = restart == "always"       ? RestartPolicy::always
                     : restart == "on-failure" ? RestartPolicy::on_failure
                                               : RestartPolicy::no_restart,
          .stop_signal = read_signal(arguments, "stop-signal"),
          .pause_signal = read_signal(arguments, "pause-signal"),
          .resume_signal = read_signal(arguments, "resume-signal"),
          .stop_timeout = arguments.duration("stop-timeout"),
          .max_outage = arguments.duration("max-outage"),
          .pause_notice = timings.slack() / 4};
}

std::string read_identity(const Arguments& arguments) {
  const auto& identity = arguments.text("identity");
  // One that changed on its way through JSON would never be recognised in the Lease.
  if (identity.size() > longest_identity || printable(identity) != identity ||
      Json::parse(json_quote(identity)).text() != identity) {
    arguments.reject("identity",
                     fmt::format("use printable UTF-8 text of {} bytes at most", longest_identity));
  }
  return identity;
}

std::string read_revision(const Arguments& arguments) {
  const auto& revision = arguments.text("revision");
  const auto is_plain = [](unsigned char letter) { return std::isgraph(letter) != 0; };
  if (revision.size() > longest_revision || !std::all_of(revision.begin(), revision.end(), is_plain)) {
    arguments.reject("revision", fmt::format("use up to {} ASCII characters and no space", longest_revision));
  }
  return revision;
}

ProbeTiming read_probe_timing(const Arguments& arguments, const std::string& probe) {
  ProbeTiming timing{.failures = arguments.count(probe + "-failures")};
  if (timing.failures == 0) arguments.reject(probe + "-failures", "make it at least 1");
  if (arguments.given(probe + "-period")) timing.period = read_interval(arguments, probe + "-period");
  if (arguments.given(probe + "-timeout")) timing.timeout = read_interval(arguments, probe + "-timeout");
  return timing;
}

Settings read_settings(const Arguments& arguments) {
  const bool needs_lease = !policy_of(read_mode(arguments)).has_relay;
  Settings settings{.lease = needs_lease || arguments.given("lease") ? read_lease_name(arguments) : "",
                    .given_namespace = arguments.text("namespace"),
                    .identity = read_identity(arguments),
                    .timings = read_timings(arguments),
                    .given_timings = read_given_timings(arguments)};
  const auto& on_deadline = arguments.text("on-deadline");
  settings.keeping = on_deadline == "auto"   ? Keeping::earned
                     : on_deadline == "pass" ? Keeping::none
                                             : Keeping::every_election;
  settings.max_outage_is_given = arguments.given("max-outage");
  settings.identity_is_fixed = !settings.identity.empty();
  settings.guard = read_guard(arguments, settings.timings);
  settings.checks = {
      .health = arguments.given("health-url"),
      .ready = arguments.given("ready-url"),
      .metrics = arguments.given("metrics-url"),
      .own_lease = arguments.given("watch-lease"),
      .start_timeout = arguments.duration("start-timeout"),
      .max_reconcile_time = arguments.duration("max-reconcile-time"),
      .startup = arguments.given("startup-url"),
      .health_timing = read_probe_timing(arguments, "health"),
      .ready_timing = read_probe_timing(arguments, "ready"),
      .found_metrics = arguments.given("found-metrics-url") && !arguments.given("metrics-url")};
  settings.observe_only = arguments.is_on("observe-only");
  if (settings.observe_only) settings.guard.restart = RestartPolicy::no_restart;
  settings.ready_when = arguments.text("ready-when") == "healthy" ? ReadyWhen::healthy : ReadyWhen::leading;
  settings.max_restarts = arguments.count("max-restarts");
  settings.evict_when_stuck = arguments.is_on("evict-when-stuck");
  settings.pause_on_pressure = arguments.is_on("pause-on-pressure");
  settings.slow_latency = read_interval(arguments, "slow-latency");
  settings.probe_interval = read_interval(arguments, "probe-interval");
  if (arguments.given("drain-time")) settings.drain_time = arguments.duration("drain-time");
  settings.stuck_after = arguments.duration("stuck-after");
  if (settings.stuck_after > 0s && settings.stuck_after < shortest_stuck_after)
    arguments.reject("stuck-after", "make it at least " + format_duration(shortest_stuck_after) + ", or 0");
  settings.label_pod = arguments.is_on("label-pod");
  // With --attach the kubelet makes every restart.
  settings.exit_on_crash_loop = arguments.text("on-crash-loop") == "exit" && !arguments.given("attach");
  if (settings.policy().ready_without_controller) settings.revision = read_revision(arguments);
  settings.min_ready_time = arguments.duration("min-ready-time");
  return settings;
}

log::Level read_log_level(const Arguments& arguments) {
  const auto& level = arguments.text("log-level");
  if (level == "debug") return log::Level::debug;
  if (level == "warn") return log::Level::warn;
  return level == "error" ? log::Level::error : log::Level::info;
}

void check_form(const Arguments& arguments, const keeper::Options& options) {
  if (int(!options.command.empty()) + int(!options.share.empty()) + int(!options.attach.empty()) > 1) {
    throw UsageError("give only one of -- COMMAND, --share DIR and --attach NAME");
  }
  if (arguments.is_on("hook")) {
    if (options.share.empty())
      arguments.reject("hook", "it needs --share DIR, from which the hook starts the shim");
    for (const auto* flag : {"restart-on-log", "before-start", "write-kubeconfig"}) {
      if (arguments.given(flag))
        arguments.reject(flag, "with --hook the shim does not start the controller: use the sidecar form");
    }
  }
  if (options.attach.empty()) return;

  constexpr auto sidecar =
      "use the sidecar form: --share DIR here, and DIR/leasekeeper shim -- COMMAND there";
  if (options.attach.find('/') != std::string::npos)
    arguments.reject("attach", "give the base name, with no /");
  if (options.settings.policy().needs_permit) {
    arguments.reject("attach",
                     fmt::format("attaching cannot hold back a start, so it needs --mode always-on; "
                                 "for another mode {}",
                                 sidecar));
  }
  if (!options.log_patterns.empty()) {
    arguments.reject("restart-on-log",
                     fmt::format("--attach cannot see the controller's output; {}", sidecar));
  }
  if (!options.before_start.empty() || options.settings.guard.restart != RestartPolicy::always) {
    arguments.reject(options.before_start.empty() ? "restart" : "before-start",
                     fmt::format("with --attach it is the kubelet that starts the controller; {}", sidecar));
  }
}

keeper::ListenAddress read_proxy_address(const Arguments& arguments) {
  if (!arguments.given("proxy-listen"))
    return {"127.0.0.1", arguments.given("share") ? default_proxy_port : std::uint16_t{0}};
  auto address = read_address(arguments, "proxy-listen");
  if (!address.host.starts_with("127.") && address.host != "::1") {
    arguments.reject(
        "proxy-listen",
        "the relay is for this pod or host alone: give a loopback address, such as 127.0.0.1:4041");
  }
  return address;
}

void check_proxy_flags(const Arguments& arguments, const Settings& settings) {
  if (!settings.policy().has_relay) {
    for (const auto* flag : {"proxy-listen", "write-kubeconfig", "hook", "observe-only", "fail-open",
                             "stuck-after", "found-metrics-url"}) {
      if (arguments.given(flag)) arguments.reject(flag, "it needs --mode proxy");
    }
    if (settings.keeping == Keeping::none) arguments.reject("on-deadline", "pass needs --mode proxy");
    return;
  }
  if (settings.identity_is_fixed)
    arguments.reject("identity", "in proxy mode the identity is the controller's own: drop the flag");
  for (const auto* flag : {"pause-signal", "resume-signal"}) {
    if (arguments.given(flag))
      arguments.reject(flag,
                       "in proxy mode a pause is timed to the controller's renewals, and comes unannounced: "
                       "drop the flag");
  }
}

void check_mode(const Arguments& arguments, const keeper::Options& options) {
  const auto& settings = options.settings;
  if (options.watches_own_lease(options.cluster.namespace_name)) {
    arguments.reject("watch-lease", "that is the Lease that leasekeeper holds; give --lease another name");
  }
  check_proxy_flags(arguments, settings);
  if (settings.policy().needs_permit) return;

  constexpr auto never_paused =
      "an always-on controller is never paused; drop the flag, or use --mode exclusive";
  if (settings.pause_on_pressure) arguments.reject("pause-on-pressure", never_paused);
  if (settings.guard.pause_signal != 0) arguments.reject("pause-signal", never_paused);
  if (settings.guard.resume_signal != 0) arguments.reject("resume-signal", never_paused);
  if (settings.guard.on_deadline == OnDeadline::stop) {
    arguments.reject("on-deadline",
                     "an always-on controller has no deadline; drop the flag, or use --mode exclusive");
  }
  if (!kube::lease_name_problem(options.restart_lease()).empty()) {
    arguments.reject("lease",
                     "always-on mode adds \"-restart\" to name a second Lease, so choose a shorter name");
  }
}

}  // namespace

keeper::Options read_run_options(const Arguments& arguments) {
  keeper::Options options{
      .settings = read_settings(arguments),
      .cluster = read_cluster_choice(arguments),
      .command = arguments.command(),
      .share = arguments.text("share"),
      .attach = arguments.text("attach"),
      .before_start = read_words(arguments, "before-start"),
      .log_patterns = read_patterns(arguments, "restart-on-log"),
      .health_url = read_url(arguments, "health-url"),
      .ready_url = read_url(arguments, "ready-url"),
      .startup_url = read_url(arguments, "startup-url"),
      .liveness_url = read_url(arguments, "liveness-url"),
      .metrics_url =
          read_url(arguments, arguments.given("metrics-url") ? "metrics-url" : "found-metrics-url"),
      .watch_lease = read_qualified_lease(arguments, "watch-lease"),
      .listen = read_address(arguments, "listen"),
      .proxy_listen = read_proxy_address(arguments),
      .write_kubeconfig = arguments.text("write-kubeconfig"),
      .log_level = read_log_level(arguments),
      .log_format = arguments.text("log-format") == "json" ? log::Format::json : log::Format::text};
  options.settings.guard.before_start = !options.before_start.empty();
  options.settings.form = arguments.is_on("hook")  ? Form::hook
                          : !options.share.empty() ? Form::sidecar
                          : options.attach.empty() ? Form::wrapper
                                                   : Form::attach;
  check_form(arguments, options);
  check_mode(arguments, options);
  return options;
}

}  // namespace leasekeeper::cli
