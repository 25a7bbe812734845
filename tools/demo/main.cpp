// Shows the main job against a real API server, and checks each thing that it says.
#include <fmt/core.h>

#include <csignal>
#include <stdexcept>

#include "support/client_go.h"
#include "support/etcd_backup.h"
#include "support/files.h"
#include "support/operator.h"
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

// Nothing is said to leasekeeper about the controller's election.
ReplicaOptions proxied_controller_manager(const Site& site) {
  auto options =
      proxied(kube_controller_manager(relay_kubeconfig, "deployment-controller,replicaset-controller") +
              election_flags(site));
  options.start = false;
  return options;
}

class Demo {
 public:
  void one_leads() {
    heading("1. Two replicas of kube-controller-manager, a and b, run under leasekeeper --mode proxy.");
    start(a_);
    await("a wins its own election", [&] { return a_.leads(); });
    first_ = a_.await_controller();
    start(b_);
    show_work(a_, "first");
    await("b runs too, and stands by", [&] { return b_.status()["holder"].text() == a_.identity(); });
  }

  void outage() {
    heading("2. The API server is killed for longer than the Lease. A third one runs stock, beside them.");
    const Site own(api(), {.lease = "stock"});
    const auto kubeconfig =
        api().write_kubeconfig(own.directory() + "/kubeconfig", api().url(), api().admin_token());
    Process stock(
        {.command = kube_controller_manager(kubeconfig, "serviceaccount-controller") + election_flags(own),
         .log = own.directory() + "/stock.log"});
    await("the stock controller holds a Lease of its own", [&] { return !own.holder().empty(); });

    control_plane_.api_server().signal(SIGKILL);
    const Time killed = now();
    await(fmt::format("a has paused pid {}", first_),
          [&] { return stopped(first_) && a_.state() == "paused"; });
    quote(a_, "Paused");
    await(R"(the stock controller has exited with "leaderelection lost")",
          [&] { return !stock.running() && stock.logged("leaderelection lost"); });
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
    await("a stands by, with a new process",
          [&] { return occurrences(a_.log(), "attempting to acquire") == 2; });
    const Time signalled = now();
    b_.keeper().signal(SIGTERM);
    while (!a_.leads() && now() < signalled + patience) sleep_for(1ms);
    const Duration taken = now() - signalled;
    confirm(fmt::format("a leads {} ms later", taken / 1ms), a_.leads());
    confirm("b has exited", within(patience, [&] { return !b_.keeper().running(); }));
    show_work(a_, "after-handover");
  }

  void stuck() {
    heading("5. The controller hangs: it is up, but answers nothing and does no work.");
    const pid_t hung = a_.await_controller();
    ::kill(hung, SIGSTOP);
    await(fmt::format("a has replaced pid {}, with no rollout restart", hung),
          [&] { return !alive(hung) && a_.controller_pid() != 0 && a_.controller_pid() != hung; });
    quote(a_, "Stuck");
    show_work(a_, "after-restart");
  }

  void blind() {
    heading(
        "6. A gateway, c, looks healthy and has gone blind. Its keeper is told only --stuck-after=3s, for "
        "5m.");
    Site site(api());
    site.grant({"discovery.k8s.io", "endpointslices", {"list", "watch"}});
    const auto routes = address(reserve_port());
    const auto knows = [&](const char* count) { return fetch({.url = "http://" + routes}).body == count; };
    Replica c(site, "c",
              proxied(widget_operator(
                          site, {"--stand-in=gateway", "--bare", "--survives-loss", "--serve=" + routes}),
                      Form::wrapper, {"--stuck-after=3s"}));
    await("it serves, and leads", [&] { return knows("0") && c.leads(); });
    const pid_t first = c.await_controller();

    site.await_renewals(3);
    c.proxy().refuse();
    api().create(site.path("endpointslices", "discovery.k8s.io"),
                 R"({"metadata":{"name":"web"},"addressType":"IPv4","endpoints":[]})");
    c.proxy().heal();
    site.await_renewals(2);
    confirm("a blip has ended its watch: it is ready and renews its Lease, but misses a new endpoint",
            c.ready() && knows("0"));
    await(fmt::format("c has replaced pid {}, and the new process knows the endpoint", first),
          [&] { return !alive(first) && knows("1"); });
    quote(c, "Stuck");
  }

  void restore() {
    heading(
        "7. etcd is restored from a backup, with no revision bump. An informer runs stock, and under the "
        "keeper d.");
    Site site(api());
    site.grant({"", "configmaps", {"list", "watch"}});
    site.api().create(site.path("configmaps"), R"({"metadata":{"name":"old"}})");
    const auto stock_routes = address(reserve_port()), routes = address(reserve_port());
    const auto knows = [](const std::string& where) { return fetch({.url = "http://" + where}).body; };
    const Words mirror{"--stand-in=mirror", "--leader-elect=false"};
    const StockOperator stock(site, "stock", mirror + Words{"--serve=" + stock_routes});
    const Replica d(site, "d", proxied(widget_operator(site, mirror + Words{"--serve=" + routes})));
    await("both know the ConfigMap \"old\"",
          [&] { return knows(routes) == "old" && knows(stock_routes) == "old"; });
    const pid_t first = d.await_controller();

    EtcdBackup backup(control_plane_);
    for (int count = 0; count < 500; ++count)
      api().patch(site.path("configmaps") + "/old", fmt::format(R"({{"data":{{"n":"{}"}}}})", count));
    api().create(site.path("configmaps"), R"({"metadata":{"name":"lost"}})");
    await("after the backup, both see \"lost\" being made",
          [&] { return knows(routes) == "lost old" && knows(stock_routes) == "lost old"; });
    backup.restore();
    await(fmt::format("after the restore, the same pid, {}, knows that it is gone", first),
          [&] { return knows(routes) == "old" && d.controller_pid() == first; });
    quote(d, "Relisting");
    confirm("the stock informer still believes in it", knows(stock_routes) == "lost old");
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
  Replica a_{site_, "a", proxied_controller_manager(site_)};
  Replica b_{site_, "b", proxied_controller_manager(site_)};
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
  demo.blind();
  demo.restore();
  fmt::print("\nAll of it held, in {}s.\n", (now() - start) / 1s);
  return 0;
}

}  // namespace
}  // namespace leasekeeper::support

int main() {
  using namespace leasekeeper::support;
  return run_tidily(Logs::show_on_failure, narrate);
}
