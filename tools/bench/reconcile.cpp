// How soon an operator with a large cache reconciles again: stock, in exclusive mode and in proxy mode.
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <utility>

#include "bench/cached.h"
#include "bench/group.h"
#include "support/operator.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

enum class Kind { stock, exclusive, proxy };

// One replica of the operator.
class Operator {
 public:
  Operator(const Setting& setting, Site& site, const std::string& name, Kind kind) : name_(name) {
    const Words flags = {"--also-cache=" + cached_namespace};
    if (kind == Kind::stock) {
      stock_.emplace(site, name, flags);
      return;
    }
    auto options =
        kind == Kind::proxy
            ? proxied(widget_operator(site, flags))
            : ReplicaOptions{.command = Words{"env", "KUBECONFIG=" + own_kubeconfig} +
                                        widget_operator(site, flags + Words{"--leader-elect=false"})};
    options.binary = setting.binary;
    options.flags = options.flags + Words{"--max-restarts=100"};
    replica_.emplace(site, name, options);
  }

  const std::string& name() const { return name_; }
  Process& outermost() { return stock_ ? stock_->process() : replica_->keeper(); }
  Proxy& proxy() { return stock_ ? stock_->proxy() : replica_->proxy(); }

  // As a kubelet with no back-off would.
  void restart_if_gone() {
    if (!outermost().running()) stock_ ? stock_->start() : replica_->start_keeper();
  }

 private:
  std::string name_;
  std::optional<StockOperator> stock_;
  std::optional<Replica> replica_;
};

struct Deployment {
  Deployment(const Setting& setting, Kind kind, int size) : site(setting.api, {.timings = timings}) {
    install_widgets(site, false);
    for (int count = 0; count < size; ++count)
      replicas.emplace_back(setting, site, fmt::format("r{}", count), kind);
    await_run(1);
  }

  Run await_run(std::size_t number) {
    eventually(
        "the operator reconciles", [&] { return site.record().runs().size() >= number; }, 3min);
    return site.record().runs()[number - 1];
  }

  Operator& replica_of(const Run& run) {
    return *std::find_if(replicas.begin(), replicas.end(),
                         [&](const Operator& one) { return one.name() == run.start.replica; });
  }

  // Until every cache is full, and then to some point in a standby's round of reading and sleeping.
  void settle() {
    const auto received = [this] {
      std::size_t sum = 0;
      for (auto& replica : replicas) sum += replica.proxy().bytes_from_server();
      return sum;
    };
    std::size_t before = 0;
    do {
      before = received();
      sleep_for(3s);
    } while (received() > before + 100'000);
    sleep_between(0s, 4 * timings.retry_period);
  }

  Site site;
  std::list<Operator> replicas;
};

class Reconcile final : public Part {
 public:
  void prepare(const Setting& setting) override { fill_cached_namespace(setting.api); }

  std::vector<Job> jobs() override {
    const auto ends = [this](Kind kind, int signal, int times) {
      return [=, this](const Setting& setting) { end_leaders(setting, kind, signal, times); };
    };
    const auto outage = [this](Kind kind, int size, Outage& result) {
      return [=, this, &result](const Setting& setting) { endure_outage(setting, kind, size, result); };
    };
    return {{Stage::operators, "stock operators stop", ends(Kind::stock, SIGTERM, 5)},
            {Stage::operators, "stock operators crash", ends(Kind::stock, SIGKILL, 5)},
            {Stage::operators, "a stock operator's outage", outage(Kind::stock, 1, stock_outage_), 3},
            {Stage::operators, "a stock pair's outage", outage(Kind::stock, 2, stock_pair_outage_), 3},
            {Stage::operators, "a proxied operator's outage", outage(Kind::proxy, 1, proxy_outage_), 5},
            {Stage::alone, "exclusive operators stop", ends(Kind::exclusive, SIGTERM, 3)},
            {Stage::alone, "exclusive operators crash", ends(Kind::exclusive, SIGKILL, 3)},
            {Stage::alone, "proxied operators stop", ends(Kind::proxy, SIGTERM, 15)},
            {Stage::alone, "proxied operators crash", ends(Kind::proxy, SIGKILL, 11)}};
  }

  void report(Report& report) const override {
    report.tables +=
        "\n| An operator with 20,000 cached objects | Stock | Exclusive mode | Proxy mode | Ratio | Target "
        "|\n"
        "| --- | --- | --- | --- | --- | --- |\n";
    for (const int signal : {SIGTERM, SIGKILL}) {
      const char* event = signal == SIGTERM ? "SIGTERM" : "a crash";
      const auto& [stock, exclusive, proxy] = signal == SIGTERM ? after_stop_ : after_crash_;
      const double ratio = stock.median() / proxy.median();
      report.tables += fmt::format(
          "| First reconcile after {} | {} | {} | {} | {}× | {}; {}; {} |\n", event, stock.text("ms"),
          exclusive.text("ms"), proxy.text("ms"), figure(ratio), must("10×", ratio >= 10),
          must("beat exclusive", proxy.median() < exclusive.median()), goal("50×", ratio >= 50));
      report.comparisons.push_back(
          {fmt::format("First reconcile after {}", event), "ms", stock.median(), proxy.median()});
    }
    const auto row = [&](const char* measure, const Samples& stock, const Samples& proxy, const char* unit,
                         bool has_target) {
      const double ratio = stock.median() / proxy.median();
      report.tables +=
          fmt::format("| {} | {} | | {} | {}× | {} |\n", measure, stock.text(unit), proxy.text(unit),
                      figure(ratio), has_target ? must("10×", ratio >= 10) : "");
    };
    row("From the end of a 60 s outage until a change made in it is reconciled", stock_outage_.delay,
        proxy_outage_.delay, "ms", true);
    row("The same, if the stock operator has a standby", stock_pair_outage_.delay, proxy_outage_.delay, "ms",
        false);
    row("Bytes from the API server in the 30 s after that outage", stock_outage_.kilobytes,
        proxy_outage_.kilobytes, "kB", true);
    report.comparisons.push_back({"First reconcile after an outage", "ms", stock_outage_.delay.median(),
                                  proxy_outage_.delay.median()});
  }

 private:
  struct Outage {
    Samples delay;
    Samples kilobytes;
  };

  void end_leaders(const Setting& setting, Kind kind, int signal, int times) {
    Deployment deployment(setting, kind, 2);
    for (int count = 1; count <= times; ++count) {
      deployment.settle();
      const Run leader = deployment.await_run(count);
      Operator& replica = deployment.replica_of(leader);
      const Time signalled = now();
      ::kill(signal == SIGTERM ? replica.outermost().pid() : leader.pid(), signal);
      auto& samples = (signal == SIGTERM ? after_stop_ : after_crash_).at(static_cast<int>(kind));
      samples.add(deployment.await_run(count + 1).start.time - signalled);
      if (signal == SIGTERM) replica.outermost().wait();
      replica.restart_if_gone();
    }
  }

  // The outages end one at a time, so that no operator is timed while another fills its cache.
  void endure_outage(const Setting& setting, Kind kind, int size, Outage& result) {
    Deployment deployment(setting, kind, size);
    deployment.settle();
    sleep_for(outages_begun_++ * 7s);
    for (auto& replica : deployment.replicas) replica.proxy().refuse();
    const auto widget = widgets_path(deployment.site) + "/busy";
    setting.api.patch(widget, R"({"spec":{"size":2}})");
    sleep_between(60s, 62s);

    Proxy& proxy = deployment.replicas.front().proxy();
    const auto received = proxy.bytes_from_server();
    const Time healed = now();
    for (auto& replica : deployment.replicas) {
      replica.proxy().heal();
      replica.restart_if_gone();
    }
    sleep_for(30s);
    result.kilobytes.add(static_cast<double>(proxy.bytes_from_server() - received) / 1000);
    eventually("the change is reconciled",
               [&] { return setting.api.get(widget)["status"]["size"].integer() == 2; });
    result.delay.add(Time(Duration(setting.api.get(widget)["status"]["at"].integer().value_or(0))) - healed);
  }

  std::array<Samples, 3> after_stop_, after_crash_;  // by Kind
  Outage stock_outage_, stock_pair_outage_, proxy_outage_;
  std::atomic<int> outages_begun_ = 0;
};

}  // namespace

std::unique_ptr<Part> reconcile() { return std::make_unique<Reconcile>(); }

}  // namespace leasekeeper::bench
