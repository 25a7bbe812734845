// Shows the main job against a real API server, and checks each thing that it says.
#include <fmt/core.h>

#include <csignal>
#include <stdexcept>

#include "support/client_go.h"
#include "support/control_plane.h"
#include "support/files.h"
#include "support/replica.h"
#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

void heading(const std::string& text) { fmt::print("\n{}\n", text); }

void confirm(const std::string& claim, bool is_true) {
  if (!is_true) throw std::runtime_error("this is not true: " + claim);
  fmt::print("   ok  {}\n", claim);
}

void await(const std::string& claim, const Condition& condition) { confirm(claim, within(90s, condition)); }

// What the keeper gave as its reason for the latest decision of this kind.
void quote(const Replica& replica, const std::string& decision) {
  std::string reason;
  for (const auto& entry : replica.status()["decisions"].items()) {
    if (entry["decision"].text() == decision) reason = entry["reason"].text();
  }
  fmt::print("       {} says: {}: {}\n", replica.name(), decision, reason);
}

ReplicaOptions wrapped_controller_manager(const Api& api) {
  const int port = reserve_port();
  return {.flags = {"--health-url", fmt::format("https://{}/healthz", address(port)), "--probe-interval",
                    "1s", "--stop-timeout", "2s"},
          .command = kube_controller_manager(own_kubeconfig, "deployment-controller,replicaset-controller") +
                     Words{"--leader-elect=false", "--bind-address=127.0.0.1",
                           fmt::format("--secure-port={}", port), "--tls-cert-file=" + api.ca_file(),
                           "--tls-private-key-file=" + api.serving_certificate().key_file},
          .start = false};
}

class Demo {
 public:
  void one_leads() {
    heading("1. Two leasekeepers, a and b, each wrap kube-controller-manager --leader-elect=false.");
    start(a_);
    await("a holds the Lease", [&] { return a_.leads() && a_.controller_pid() != 0; });
    first_ = a_.controller_pid();
    start(b_);
    show_work(a_, "first");
    await("b stands by, with no controller",
          [&] { return b_.status()["holder"].text() == a_.identity() && b_.controller_pid() == 0; });
  }

  void outage() {
    heading(
        "2. The API server is killed for longer than the Lease. A third controller has its own election.");
    const Site own(api(), {.lease = "unwrapped"});
    const auto kubeconfig =
        api().write_kubeconfig(own.directory() + "/kubeconfig", api().url(), api().admin_token());
    Process unwrapped(
        {.command = kube_controller_manager(kubeconfig, "serviceaccount-controller") + election_flags(own),
         .log = own.directory() + "/unwrapped.log"});
    await("the unwrapped controller holds a Lease of its own", [&] { return !own.holder().empty(); });

    control_plane_.api_server().signal(SIGKILL);
    const Time killed = now();
    await(fmt::format("a has paused pid {}", first_),
          [&] { return stopped(first_) && a_.state() == "paused"; });
    quote(a_, "Paused");
    await(R"(the unwrapped controller has exited with "leaderelection lost")",
          [&] { return !unwrapped.running() && unwrapped.logged("leaderelection lost"); });
    sleep_for(killed + site_.timings().lease_duration - now());
    control_plane_.start_api_server();
    control_plane_.wait_until_ready();
    fmt::print("       The API server is back after {:.1f}s.\n", to_seconds(now() - killed));
    await(fmt::format("the same pid, {}, carries on", first_),
          [&] { return a_.state() == "running" && a_.controller_pid() == first_; });
    show_work(a_, "after-outage");
    confirm("b never led", b_.decisions("Elected") == 0);
  }

  void partition() {
    heading("3. The leader alone is cut off.");
    const int resumes = a_.decisions("Resumed");
    a_.proxy().stall();
    await("b has taken over", [&] { return b_.leads(); });
    confirm(fmt::format("pid {} was paused by then", first_), stopped(first_));
    show_work(b_, "after-takeover");
    a_.proxy().heal();
    await(fmt::format("back in touch, a has killed pid {}", first_), [&] { return !alive(first_); });
    confirm("it was never woken", a_.decisions("Resumed") == resumes);
    quote(a_, "Deposed");
  }

  void handover() {
    heading("4. The leader, b, gets SIGTERM.");
    await("a is a healthy standby", [&] { return a_.pressure() == "healthy" && a_.ready(); });
    const pid_t old = b_.controller_pid();
    const Time signalled = now();
    b_.keeper().signal(SIGTERM);
    while (a_.controller_pid() == 0 && now() < signalled + patience) sleep_for(1ms);
    const Duration taken = now() - signalled;
    confirm(fmt::format("a's controller runs {} ms later, the old one's shutdown included", taken / 1ms),
            a_.controller_pid() != 0);
    confirm("the old one was gone by then", !alive(old));
    confirm("b has exited cleanly", b_.keeper().wait() == 0);
    show_work(a_, "after-handover");
  }

  void stuck() {
    heading("5. The controller hangs: it is up, but answers nothing and does no work.");
    sleep_for(2s);  // Two probes, so that it hangs as a controller that has started.
    const pid_t hung = a_.controller_pid();
    const auto term = site_.term();
    ::kill(hung, SIGSTOP);
    await(fmt::format("a has replaced pid {}, with no rollout restart", hung),
          [&] { return !alive(hung) && a_.controller_pid() != 0 && a_.controller_pid() != hung; });
    quote(a_, "Stuck");
    confirm("it kept the Lease meanwhile", site_.term() == term);
    show_work(a_, "after-restart");
  }

 private:
  const Api& api() const { return control_plane_.api(); }

  static void start(Replica& replica) {
    replica.use_admin_token();
    replica.start_keeper();
  }

  void show_work(const Replica& leader, const std::string& deployment) {
    site_.create_workload("deployments", deployment);
    const bool done = within(90s, [&] { return site_.has_pod_of(deployment); });
    confirm(fmt::format("{}'s controller, pid {}, gives a new Deployment its pod", leader.name(),
                        leader.controller_pid()),
            done);
  }

  ControlPlane control_plane_;
  Site site_{api()};
  Replica a_{site_, "a", wrapped_controller_manager(api())};
  Replica b_{site_, "b", wrapped_controller_manager(api())};
  pid_t first_ = 0;
};

int narrate() {
  const Time start = now();
  fmt::print("Starting etcd and kube-apiserver on loopback. The Lease lasts {} here; the default is {}.\n",
             format_duration(quarter_timings.lease_duration),
             format_duration(default_timings.lease_duration));
  Demo demo;
  demo.one_leads();
  demo.outage();
  demo.partition();
  demo.handover();
  demo.stuck();
  fmt::print("\nAll of it held, in {}s.\n", (now() - start) / 1s);
  return 0;
}

}  // namespace
}  // namespace leasekeeper::support

int main() {
  using namespace leasekeeper::support;
  return run_tidily(Logs::show_on_failure, narrate);
}
