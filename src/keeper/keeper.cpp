#include "keeper/keeper.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <random>

#include "base/log.h"
#include "base/version.h"
#include "core/replica.h"
#include "keeper/calls.h"
#include "keeper/events.h"
#include "keeper/pod_chore.h"
#include "keeper/routes.h"
#include "process/port.h"
#include "process/reaper.h"
#include "process/shim.h"

namespace leasekeeper::keeper {
namespace {

Calendar system_calendar() {
  using std::chrono::system_clock;
  const auto format = [last = WallTime()](Time) mutable {
    const WallTime time = std::chrono::floor<std::chrono::microseconds>(system_clock::now());
    // Only a tie is broken. Holding the time up after the clock is set back would hide renewals from
    // client-go.
    last = time <= last && last - time < 1ms ? last + 1us : time;
    return format_time(last);
  };
  const auto parse = [](std::string_view text) -> std::optional<Time> {
    const auto time = parse_time(text);
    if (!time) return std::nullopt;
    const auto wall = system_clock::now();
    return now() + (std::clamp(*time, wall - longest_duration, wall + longest_duration) - wall);
  };
  return {format, parse};
}

std::string default_identity(const kube::Pod& pod) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  return (pod.name.empty() ? std::string(host.data()) : pod.name) + "_" + make_uuid();
}

void explain_timings(const Settings& settings) {
  const auto& timings = settings.timings;
  const auto max_outage = settings.guard.max_outage;
  if (!settings.exclusive()) {
    const auto restart =
        max_outage > 0s ? "; it is restarted after an outage of over " + format_duration(max_outage) : "";
    return log::info("the controller runs whoever leads and is never paused{}; a failover takes up to {}",
                     restart, format_duration(timings.lease_duration));
  }
  std::string longer = "stops the controller";
  if (settings.guard.on_deadline == OnDeadline::pause) {
    longer = "pauses the controller" + (max_outage > 0s ? ", for up to " + format_duration(max_outage) : "");
  }
  log::info(
      "an API outage of up to about {} passes without a pause, and a longer one {}; "
      "a failover takes up to {} after a crash, and moments after a clean stop",
      format_duration(timings.slack()), longer, format_duration(timings.lease_duration));
}

// Does what the Replica decides, and tells it what happens.
class Keeper {
 public:
  Keeper(const Options& options, const kube::Pod& pod) : options_(options), pod_(pod) {}

  int run() {
    log::info("leasekeeper {} is {}, in {} mode, on the Lease {}/{}", version(), options_.settings.identity,
              name(options_.settings.guard.mode), api_.namespace_name(), options_.lease);
    explain_timings(options_.settings);
    // The port opens first, so that /healthz means that the shim's binary is in place.
    port_ = open_port();
    const HttpServer server(loop_, options_.listen, [this](std::string_view path) {
      return route(path, {options_, api_.namespace_name(), replica_.status(now()), journal_, metrics_});
    });
    handle(Tick{});
    loop_.run();
    return port_->close();
  }

 private:
  std::unique_ptr<process::Port> open_port() {
    const auto& settings = options_.settings;
    const process::Setup setup{
        .guard = settings.guard,
        .before_start = options_.before_start,
        .log_patterns = options_.log_patterns,
        .lease = settings.exclusive() ? api_.namespace_name() + "/" + options_.lease : "",
        .log_level = options_.log_level,
        .log_format = options_.log_format};
    const process::Port::Listener listener{[this](const Report& report) { handle(report); },
                                           [this] { handle(ShimLost{}); }};
    if (settings.form == Form::wrapper) return process::wrap(loop_, options_.command, setup, listener);
    if (settings.form == Form::sidecar) return process::share(loop_, options_.share, setup, listener);
    return process::attach(loop_, options_.attach, settings.guard, listener);
  }

  void handle(const Event& event) {
    const auto& actions = replica_.step(now(), event);
    // Orders first: starting a call can take a TLS set-up's worth of time, and a kill should not wait for it.
    for (const auto& action : actions) {
      if (const auto* order = std::get_if<Order>(&action)) port_->send(*order);
    }
    for (const auto& action : actions) std::visit([this](const auto& decided) { perform(decided); }, action);
    timer_.set(replica_.wake());

    const auto status = replica_.status(now());
    events_.advance(status.api_works && status.pressure != PressureLevel::throttled, status.identity);
    if (options_.label_pod) label(status);
    if (!status.wants_eviction) eviction_.withdraw();
  }

  // A restarted keeper leaves the label alone until the shim has said whether it kept a term.
  void label(const Status& status) {
    if (!labelled_leader_ && status.state == ControllerState::absent) return;
    if (std::exchange(labelled_leader_, status.leader) == status.leader) return;
    label_.ask(kube::label_request(pod_.namespace_name, pod_.name, status.leader ? "leader" : "standby"));
  }

  void perform(const Order&) {}
  void perform(const Call& call) { calls_.start(call, replica_.status(now()).leader); }
  void perform(const Watch& watch) { calls_.start(watch); }
  void perform(const Cancel& cancel) { calls_.cancel(cancel.id); }
  void perform(const Evict&) { eviction_.ask(kube::eviction_request(pod_.namespace_name, pod_.name)); }
  void perform(const Exit&) { loop_.stop(); }

  void perform(const Decision& decision) {
    journal_.record(decision);
    metrics_.count(decision);
    events_.add(decision);
  }

  void on_signal(int signal) {
    if (signal == SIGTERM || signal == SIGINT) return handle(Shutdown{});
    port_->forward(signal);
  }

  const Options& options_;
  const kube::Pod& pod_;
  Loop loop_;
  SignalWatch signals_{
      loop_, {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}, [this](int signal) { on_signal(signal); }};
  process::Reaper reaper_{loop_};
  Timer timer_{loop_, [this] { handle(Tick{}); }};
  Replica replica_{options_.settings, system_calendar(), std::random_device()()};
  Journal journal_;
  Metrics metrics_;
  ApiAccess api_{loop_, options_};
  Calls calls_{loop_, options_, api_, metrics_, [this](const Event& event) { handle(event); }};
  Events events_{loop_, api_, options_, pod_};
  PodChore label_{loop_, api_, "--label-pod", options_.settings.timings.retry_period};
  PodChore eviction_{loop_, api_, "--evict-when-stuck", options_.settings.timings.retry_period};
  std::optional<bool> labelled_leader_;
  std::unique_ptr<process::Port> port_;
};

}  // namespace

int run_keeper(Options options) {
  log::configure(options.log_level, options.log_format);
  if (const int status = options.command.empty() ? 0 : process::check_command(options.command)) return status;

  const auto pod = kube::own_pod();
  if (pod.name.empty() && (options.label_pod || options.settings.evict_when_stuck)) {
    log::warn(
        "--label-pod and --evict-when-stuck do nothing outside a pod; in one, set POD_NAME and "
        "POD_NAMESPACE");
    options.label_pod = options.settings.evict_when_stuck = false;
  }
  if (options.settings.identity.empty()) options.settings.identity = default_identity(pod);
  return Keeper(options, pod).run();
}

}  // namespace leasekeeper::keeper
