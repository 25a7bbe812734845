#include "keeper/keeper.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <random>

#include "base/log.h"
#include "base/version.h"
#include "core/invariant.h"
#include "core/replica.h"
#include "keeper/calls.h"
#include "keeper/events.h"
#include "keeper/greeting.h"
#include "keeper/lease_memory.h"
#include "keeper/listen.h"
#include "keeper/parent.h"
#include "keeper/pod_request.h"
#include "keeper/relay_link.h"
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

// Does what the Replica decides, and tells it what happens.
class Keeper {
 public:
  Keeper(const Options& options, const kube::Pod& pod, FromParent parent)
      : options_(options), pod_(pod), parent_(std::move(parent)) {}

  int run() {
    greet(options_, api_.lease(), pod_);
    // These come first, so that /healthz means that the shim's binary and the relay are in place.
    port_ = open_port();
    if (options_.settings.policy().has_relay && api_.client() != nullptr) start_relay();
    if (!parent_.http_socket) parent_.http_socket = listen_on(options_.listen, "--listen");
    const HttpServer server(loop_, std::move(parent_.http_socket), [this](const PageRequest& request) {
      return serve(request,
                   {options_, api_.lease(), replica_.status(now()), journal_, metrics_,
                    [this] { return replica_.leases(now()); }},
                   calls_.probes());
    });
    report_start();
    if (parent_.heartbeat) send_heartbeat();
    return_free_memory();
    try {
      handle(relay_ && !options_.share.empty() ? Event(load_lease_memory(options_.share)) : Tick{});
      loop_.run();
    } catch (const BrokenInvariant&) {
      // The permit that the shim has may be wrong too. With no term it kills a leading controller.
      port_->send({});
      throw;
    }
    return port_->close();
  }

 private:
  // That takes the output through the shim, and outside a container an always-on controller's children may
  // outlive it.
  bool looks_for_campaign() const {
    const auto& settings = options_.settings;
    if (settings.policy().has_relay) return false;
    return settings.policy().only_leader_runs || settings.form == Form::sidecar ||
           !options_.log_patterns.empty();
  }

  std::unique_ptr<process::Port> open_port() {
    const auto& settings = options_.settings;
    process::Setup setup{.guard = settings.guard,
                         .before_start = options_.before_start,
                         .log_patterns = options_.log_patterns,
                         .lease = looks_for_campaign() ? api_.lease().text() : "",
                         .log_level = options_.log_level,
                         .log_format = options_.log_format};
    if (!options_.write_kubeconfig.empty())
      setup.variables["KUBECONFIG"] = std::filesystem::absolute(options_.write_kubeconfig);
    const process::Port::Listener listener{[this](const Report& report) { handle(report); },
                                           [this] { handle(ShimLost{}); }};
    if (settings.form == Form::wrapper) return process::wrap(loop_, options_.command, setup, listener);
    if (settings.form != Form::attach)
      return process::share(loop_, options_.share, settings.form == Form::hook, setup, listener);
    return process::attach(loop_, options_.attach, settings.guard, listener);
  }

  void start_relay() {
    metrics_.count(relay::Counts{});
    if (!parent_.relay_socket) parent_.relay_socket = listen_on(options_.proxy_listen, "--proxy-listen");
    relay_.emplace(loop_, options_, *api_.client(), std::move(parent_.relay_socket),
                   relay::Relay::Listener{[this](const Event& event) { handle(event); },
                                          [this](const relay::Counts& counts) { metrics_.count(counts); }});
  }

  void report_start() {
    metrics_.count_keeper_restarts(parent_.restarts);
    if (parent_.restarts > 0)
      perform(
          Decision{Decision::Kind::keeper_failed, "the last keeper was replaced: " + parent_.last_failure});
    if (!options_.settings.refused_flag.empty())
      perform(Decision{Decision::Kind::misconfigured,
                       "leasekeeper only observes, because of " + options_.settings.refused_flag});
  }

  // By way of the relay's thread, so that it stops when either thread hangs.
  void send_heartbeat() {
    relay_ ? relay_->relay().post(parent_.heartbeat) : parent_.heartbeat();
    heartbeat_timer_.set_after(heartbeat_interval);
  }

  // glibc would keep what the connections of the worst outage so far have freed.
  void return_free_memory() {
    ::malloc_trim(0);
    trim_timer_.set_after(30s);
  }

  void handle(const Event& event) {
    const auto& actions = replica_.step(now(), event);
    // The shim is told first: starting a call can take a TLS set-up's worth of time, and a kill should not
    // wait for it.
    for (const auto& action : actions) {
      if (const auto* desired = std::get_if<DesiredState>(&action)) port_->send(*desired);
    }
    const auto status = replica_.status(now());
    if (!status.lease.name.empty()) api_.use_lease(status.lease);
    for (const auto& action : actions) std::visit([this](const auto& decided) { perform(decided); }, action);
    timer_.set(replica_.wake());

    events_.advance(status.api_works && status.pressure != PressureLevel::throttled, status.identity);
    if (options_.settings.label_pod) label(status);
    if (!status.wants_eviction) eviction_.withdraw();
  }

  // A restarted keeper leaves the label alone until the shim has said whether it kept a term.
  void label(const Status& status) {
    if (!labelled_leader_ && status.state == ControllerState::absent) return;
    if (std::exchange(labelled_leader_, status.leader) == status.leader) return;
    label_.ask(kube::label_request(pod_.namespace_name, pod_.name, status.leader ? "leader" : "standby"));
  }

  void perform(const DesiredState&) {}
  void perform(const Call& call) { calls_.start(call, replica_.term().has_value()); }
  void perform(const Watch& watch) { calls_.start(watch); }
  void perform(const Probe& probe) { calls_.start(probe); }
  void perform(const Look& look) { calls_.start(look); }
  void perform(const Cancel& cancel) { calls_.cancel(cancel.id); }
  void perform(const auto& for_relay) {
    if (relay_) relay_->relay().perform(for_relay);
  }
  void perform(const Evict&) { eviction_.ask(kube::eviction_request(pod_.namespace_name, pod_.name)); }

  void perform(const LeaseMemory& memory) {
    if (!options_.share.empty()) store_lease_memory(options_.share, memory);
  }

  void perform(const Exit& exit) {
    if (exit.at_once) return loop_.stop();
    events_.finish([this] { loop_.stop(); });
  }

  void perform(const Decision& decision) {
    journal_.record(decision);
    metrics_.count(decision);
    events_.add(decision);
    if (decision.kind == Decision::Kind::unprotected && options_.settings.form == Form::hook) {
      // The controller's container may write there, and must not be able to make us wait.
      const auto path = options_.share + process::hook_error_file;
      const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
      std::array<char, 256> text{};
      if (::read(file.get(), text.data(), text.size() - 1) > 0)
        log::error("the hook failed: {}", text.data());
    }
  }

  void on_signal(int signal) {
    if (signal == SIGTERM || signal == SIGINT) return handle(Shutdown{});
    port_->forward(signal);
  }

  const Options& options_;
  const kube::Pod& pod_;
  FromParent parent_;
  Loop loop_;
  Timer heartbeat_timer_{loop_, [this] { send_heartbeat(); }};
  Timer trim_timer_{loop_, [this] { return_free_memory(); }};
  SignalWatch signals_{
      loop_, {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}, [this](int signal) { on_signal(signal); }};
  process::Reaper reaper_{loop_};
  Timer timer_{loop_, [this] { handle(Tick{}); }};
  Replica replica_{options_.settings, system_calendar(), std::random_device()()};
  Journal journal_;
  Metrics metrics_;
  ApiAccess api_{loop_, options_};
  Calls calls_{loop_, options_, api_, metrics_, [this](const Event& event) { handle(event); }};
  Events events_{loop_, api_, pod_};
  PodRequest label_{loop_, api_, "--label-pod", options_.settings.timings.retry_period};
  PodRequest eviction_{loop_, api_, "--evict-when-stuck", options_.settings.timings.retry_period};
  std::optional<bool> labelled_leader_;
  std::unique_ptr<process::Port> port_;
  std::optional<RelayLink> relay_;
};

int run_in_this_process(Options options, FromParent parent) {
  log::configure(options.log_level, options.log_format);
  if (const int status = options.command.empty() ? 0 : process::check_command(options.command)) return status;

  const auto pod = kube::own_pod();
  if (pod.name.empty() && (options.settings.label_pod || options.settings.evict_when_stuck)) {
    log::warn(
        "--label-pod and --evict-when-stuck do nothing outside a pod; in one, set POD_NAME and "
        "POD_NAMESPACE");
    options.settings.label_pod = options.settings.evict_when_stuck = false;
  }
  options.settings.version = version();
  if (!pod.name.empty()) options.settings.pod = pod.namespace_name + "/" + pod.name;
  if (options.settings.identity.empty()) options.settings.identity = default_identity(pod);
  return Keeper(options, pod, std::move(parent)).run();
}

}  // namespace

int run_keeper(const Options& options) {
  const auto run = [&](FromParent parent) { return run_in_this_process(options, std::move(parent)); };
  const bool relays_in_pod = options.settings.policy().has_relay && !options.share.empty();
  return relays_in_pod ? run_below_parent(options, run) : run({});
}

}  // namespace leasekeeper::keeper
