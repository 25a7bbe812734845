// What a load balancer sees of a controller, with and without a keeper: open connections, and attempts while
// it has no backend.
#include <fmt/core.h>

#include <future>

#include "bench/group.h"
#include "support/client_go.h"
#include "support/control_plane.h"
#include "support/files.h"
#include "support/operator.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr Duration settling = 45s;
constexpr Duration outage = 150s;

struct Seen {
  int open = 0;
  int attempts = 0;
};

// A process that exits is started again as the kubelet would: at once, then after 10 s, 20 s and so on.
Seen observe(Proxy& proxy, const Site& site, const Condition& runs, const std::function<void()>& start) {
  eventually("it leads", [&] { return !site.holder().empty(); });
  sleep_for(settling);
  const int open = proxy.connections_open(), before = proxy.connections_accepted();
  proxy.hang_up();
  const Time end = now() + outage;
  for (Duration backoff = 0s; within(end - now(), [&] { return !runs(); }) && now() + backoff < end;) {
    sleep_for(std::exchange(backoff, std::max<Duration>(2 * backoff, 10s)));
    start();
  }
  sleep_for(end - now());
  return {open, proxy.connections_accepted() - before};
}

class Connections final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::busy, "connections of kube-controller-manager",
             [this](const Setting& setting) {
               // All its controllers run, which would disturb the other jobs.
               const ControlPlane own;
               manager_ = compare(own.api(), setting.binary, [](Site& site, const std::string& kubeconfig) {
                 return kube_controller_manager(kubeconfig, "*") + election_flags(site);
               });
             }},
            of_operator("connections of a leader", leader_, {}),
            of_operator("connections of a standby", standby_, {}, true),
            of_operator("connections of a watched controller", watched_,
                        {"--stand-in=mirror", "--bare", "--survives-loss", "--serve=127.0.0.1:0"})};
  }

  void report(Report& report) const override {
    report.tables += "\n| Connections to the API server | Stock | With a keeper |\n| --- | --- | --- |\n";
    for (const auto& [name, pair] : {std::pair{"kube-controller-manager", manager_},
                                     {"The operator, as leader", leader_},
                                     {"As standby", standby_},
                                     {"A watched controller with one informer", watched_}}) {
      const auto [stock, kept] = pair;
      report.tables += fmt::format("| {}: open | {} | {} |\n", name, stock.open, kept.open);
      report.tables +=
          fmt::format("| Attempts in an outage of 150 s | {} | {} |\n", stock.attempts, kept.attempts);
    }
  }

 private:
  using Command = std::function<Words(Site&, const std::string& kubeconfig)>;

  static Job of_operator(const char* name, std::pair<Seen, Seen>& result, const Words& flags,
                         bool stands_by = false) {
    return {Stage::busy, name, [&result, flags, stands_by](const Setting& setting) {
              result = compare(setting.api, setting.binary, [&](Site& site, const std::string&) {
                install_widgets(site, false);
                if (stands_by) {
                  site.api().create(site.leases_path(), R"({"metadata":{"name":"controller"},
                      "spec":{"holderIdentity":"another","leaseDurationSeconds":3600}})");
                }
                site.grant({"", "configmaps", {"list", "watch"}});
                return widget_operator(site, flags);
              });
            }};
  }

  static std::pair<Seen, Seen> compare(const Api& api, const std::string& binary, const Command& command) {
    auto stock = std::async(std::launch::async, [&] {
      Site site(api, {.timings = timings});
      Proxy proxy(api.port());
      const auto kubeconfig =
          api.write_kubeconfig(site.directory() + "/stock", proxy.url(), api.admin_token());
      const Launch launch{.command = command(site, kubeconfig),
                          .log = site.directory() + "/stock.log",
                          .environment = {{"KUBECONFIG", kubeconfig}, {"POD_NAME", "a"}}};
      std::optional<Process> process(launch);
      return observe(
          proxy, site, [&] { return process->running(); }, [&] { process.emplace(launch); });
    });

    Site site(api, {.timings = timings});
    auto options = proxied(command(site, relay_kubeconfig));
    options.binary = binary;
    options.start = false;
    Replica a(site, "a", options);
    a.use_admin_token();
    a.start_keeper();
    const Seen kept = observe(
        a.proxy(), site, [&] { return a.keeper().running(); }, [&] { a.start_keeper(); });
    return {stock.get(), kept};
  }

  std::pair<Seen, Seen> manager_, leader_, standby_, watched_;
};

}  // namespace

std::unique_ptr<Part> connections() { return std::make_unique<Connections>(); }

}  // namespace leasekeeper::bench
