// usage: healthy DURATION
//
// Runs healthy programs behind keepers with a short --stuck-after, through all that could be mistaken for a
// useless controller, and fails if any is found stuck.
#include <fmt/core.h>

#include <csignal>
#include <list>
#include <map>
#include <random>

#include "support/client_go.h"
#include "support/control_plane.h"
#include "support/files.h"
#include "support/operator.h"
#include "support/scratch.h"
#include "support/throttle.h"

namespace leasekeeper::support {
namespace {

constexpr Duration stuck_after = 10s;
constexpr Duration longest_run = 24h;
constexpr auto definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
constexpr auto gadget_definition = R"({"metadata":{"name":"gadgets.test.example.com"},"spec":{
    "group":"test.example.com","scope":"Namespaced","names":{"plural":"gadgets","kind":"Gadget"},
    "versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}})";

// One watch that lasts and is read slowly, and one that is wanted only now and then.
constexpr auto python_watcher = R"(
import sys, threading, time
from kubernetes import client, config, watch
config.load_kube_config()

def follow(collection, until, pause, **options):
    while time.monotonic() < until:
        try:
            for _ in watch.Watch().stream(collection, sys.argv[1], **options):
                time.sleep(pause)
        except Exception as error:
            print(type(error).__name__, flush=True)
            time.sleep(1)

threading.Thread(target=follow, args=(client.CoreV1Api().list_namespaced_config_map, float("inf"), 1)).start()
while True:
    follow(client.CoreV1Api().list_namespaced_secret, time.monotonic() + 15, 0, timeout_seconds=4)
    time.sleep(25)
)";

constexpr auto kubectl_waits = R"(
while :; do
  kubectl wait --cache-dir="$0" --for=delete --timeout=8s configmap/churn
  kubectl wait --cache-dir="$0" --for=condition=Never --timeout=8s secrets --all
  sleep 20
done)";

// It works on each event for longer than --stuck-after, while more wait.
constexpr auto python_worker = R"(
import sys, time
from kubernetes import client, config, watch
config.load_kube_config()
while True:
    try:
        for _ in watch.Watch().stream(client.CoreV1Api().list_namespaced_config_map, sys.argv[1], resource_version="0"):
            time.sleep(40)
    except Exception as error:
        print(type(error).__name__, flush=True)
        time.sleep(1)
)";

class Trial {
 public:
  Trial() {
    api().create(
        "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
        fmt::format(
            R"({{"metadata":{{"name":"healthy"}},"roleRef":{{"kind":"ClusterRole","name":"cluster-admin"}},
                                 "subjects":[{{"kind":"User","name":"{}"}}]}})",
            site_.user()));
    install_widgets(site_, false);
    for (const auto* resource : {"configmaps", "secrets"})
      api().create(site_.path(resource), R"({"metadata":{"name":"churn"}})");

    const auto on_lease = [&](const std::string& name) {
      return election_flags(site_) + Words{"--leader-elect-resource-name=" + name};
    };
    const auto metrics = address(reserve_port());
    add("kube-controller-manager", kube_controller_manager(relay_kubeconfig, "*") + on_lease("manager"));
    add("kube-scheduler", kube_scheduler(relay_kubeconfig) + on_lease("scheduler"));
    add("operator", widget_operator(site_));
    add("gateway",
        widget_operator(site_, {"--stand-in=healthy", "--bare", "--survives-loss", "--serve=" + metrics}),
        {"--found-metrics-url=http://" + metrics + "/metrics",
         "--max-reconcile-time=" + format_duration(stuck_after)});
    add("python", {"/usr/bin/python3", "-c", python_watcher, site_.name_space()});
    add("busy-worker", {"/usr/bin/python3", "-c", python_worker, site_.name_space()});
    add("leaky", Words{"env", "DISABLE_HTTP2=1"} + widget_operator(site_, {"--stand-in=leaky"}));
    add("rebuilder", widget_operator(site_, {"--stand-in=rebuilder"}));
    rebuilder_ = &replicas_.back();
    const auto stopped_metrics = address(reserve_port());
    add("stopped-queue", widget_operator(site_, {"--stand-in=stopped-queue", "--serve=" + stopped_metrics}),
        {"--found-metrics-url=http://" + stopped_metrics + "/metrics",
         "--max-reconcile-time=" + format_duration(stuck_after)});
    add("kubectl-wait", {"sh", "-c", kubectl_waits, site_.directory() + "/kubectl"});
    for (const auto& replica : replicas_)
      eventually(
          replica.name() + " watches", [&] { return replica.metric("leasekeeper_proxy_watches") > 0; }, 3min);
  }

  // The first round of each kind comes in this order, and even the shortest run has the first three.
  void play(Duration length) {
    const std::vector<std::pair<std::string, std::function<void()>>> rounds{
        {"CRDs that came and went", [this] { come_and_go(); }},
        {"spells of throttling", [this] { throttle(); }},
        {"outages", [this] { outage(&Proxy::refuse); }},
        {"stalls", [this] { outage(&Proxy::stall); }},
        {"idle spells", [] { sleep_for(3 * stuck_after); }},
        {"slow backlogs", [this] { backlog(); }},
        {"silent deaths of every connection", [this] { silence(); }}};
    const Time end = now() + length;
    for (std::size_t round = 0; round < 3 || now() < end; ++round) {
      const auto& [name, inflict] = rounds[round < rounds.size() ? round : random_() % rounds.size()];
      if (const pid_t pid = rebuilder_->controller_pid(); pid > 0 && round % 2 == 0) ::kill(pid, SIGUSR1);
      inflict();
      ++counts_[name];
      if (round % 10 == 9) restart_api_server();
      // Long enough for a verdict, and now and then for one that waits out client-go's longest back-off.
      if (round > 1) churn_for(round % 5 == 4 ? 7 * stuck_after : stuck_after + 3s);
    }
  }

  int report() const {
    for (const auto& [name, count] : counts_) fmt::print("{:4} {}\n", count, name);
    int all = 0;
    for (const auto& replica : replicas_) {
      const auto log = replica.log();
      const int verdicts = occurrences(log, "Stuck: ") + occurrences(log, "restarting the controller: ") +
                           occurrences(log, "Relisting: ");
      // Only these two leave events unread.
      const int ended =
          replica.name() == "busy-worker" || replica.name() == "leaky" ? 0 : occurrences(log, "WatchEnded: ");
      fmt::print("{}: {} watches, {} verdicts, {} restarts as stuck, {} for other reasons\n", replica.name(),
                 replica.metric("leasekeeper_proxy_requests_total", "watch"), verdicts,
                 replica.metric("leasekeeper_restarts_total", "stuck"),
                 replica.metric("leasekeeper_restarts_total") -
                     replica.metric("leasekeeper_restarts_total", "stuck"));
      all += verdicts + ended + (replica.get("/healthz").ok() ? 0 : 1);
    }
    return all == 0 ? 0 : 1;
  }

 private:
  const Api& api() const { return control_plane_.api(); }
  Duration between(Duration least, Duration most) { return least + (most - least) * (random_() % 100) / 100; }

  void add(const std::string& name, const Words& command, const Words& flags = {}) {
    replicas_.emplace_back(
        site_, name,
        proxied(command, Form::wrapper, flags + Words{"--stuck-after", format_duration(stuck_after)}));
  }

  void change(const std::string& resource, std::size_t size = 0) {
    fetch(api().request("PATCH", site_.path(resource) + "/churn",
                        fmt::format(R"({{"metadata":{{"annotations":{{"n":"{}{}"}}}}}})", random_(),
                                    std::string(size, 'x'))));
  }

  void churn_for(Duration span) {
    for (const Time end = now() + span; now() < end; sleep_for(2s)) {
      for (const auto* resource : {"configmaps", "secrets"}) change(resource);
    }
  }

  void come_and_go() {
    api().create(definitions, gadget_definition);
    eventually("a Gadget is made", [&] {
      return fetch(api().request(
                       "POST", site_.path("gadgets", "test.example.com"),
                       R"({"apiVersion":"test.example.com/v1","kind":"Gadget","metadata":{"name":"one"}})"))
          .ok();
    });
    // kube-controller-manager looks for new resources every 30 s.
    churn_for(counts_.empty() ? 2s : between(5s, 45s));
    const auto path = std::string(definitions) + "/gadgets.test.example.com";
    api().remove(path);
    eventually("the CRD has gone", [&] { return !api().get(path); });
  }

  void outage(void (Proxy::*fault)()) {
    for (auto& replica : replicas_) (replica.proxy().*fault)();
    churn_for(counts_.size() < 3 ? 12s : between(3s, 30s));
    for (auto& replica : replicas_) replica.proxy().heal();
  }

  void silence() {
    for (auto& replica : replicas_) replica.proxy().silence_open_connections();
    churn_for(30s);
  }

  void throttle() {
    const Throttle throttle(site_, counts_.size() < 2 || random_() % 2 == 0 ? Throttle::Scope::all_but_leases
                                                                            : Throttle::Scope::everything);
    churn_for(counts_.size() < 2 ? 4s : between(5s, 25s));
  }

  // The Python watcher takes one of these a second.
  void backlog() {
    for (int count = 0; count < 25; ++count) change("configmaps", 20 << 10);
    sleep_for(25s);
  }

  // Every watch then gets 410.
  void restart_api_server() {
    control_plane_.start_api_server();
    control_plane_.wait_until_ready();
    ++counts_["restarts of the API server"];
  }

  ControlPlane control_plane_;
  Site site_{api(), {.timings = default_timings}};
  std::list<Replica> replicas_;
  const Replica* rebuilder_ = nullptr;
  std::map<std::string, int> counts_;
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed): so that a run can be repeated
};

}  // namespace
}  // namespace leasekeeper::support

int main(int argc, char** argv) {
  using namespace leasekeeper;
  const auto length = argc == 2 ? parse_duration(argv[1]) : std::nullopt;
  if (!length || *length > support::longest_run) {
    fmt::print(stderr, "usage: healthy DURATION, such as 30m, and 24h at most\n");
    return 2;
  }
  return support::run_tidily(support::Logs::show_on_failure, [&] {
    support::Trial trial;
    trial.play(*length);
    return trial.report();
  });
}
