// How soon an operator reconciles again after an outage, a stop or a crash: stock, and in proxy mode.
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

enum class Kind { stock, proxy };

// One replica of the operator.
class Operator {
 public:
  Operator(const Setting& setting, Site& site, const std::string& name, Kind kind, const Words& flags)
      : name_(name) {
    if (kind == Kind::stock) {
      stock_.emplace(site, name, flags);
      return;
    }
    auto options = proxied(widget_operator(site, flags));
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
  Deployment(const Setting& setting, Kind kind, int size, const Words& flags)
      : site(setting.api, {.timings = timings}) {
    install_widgets(site, false);
    for (int count = 0; count < size; ++count)
      replicas.emplace_back(setting, site, fmt::format("r{}", count), kind, flags);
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
    const auto outage = [this](Kind kind, int size, Outage& result, Fault fault = &Proxy::refuse) {
      return
          [=, this, &result](const Setting& setting) { endure_outage(setting, kind, size, fault, result); };
    };
    return {{Stage::operators, "a stock operator's outage", outage(Kind::stock, 1, stock_outage_), 3},
            {Stage::operators, "a stock pair's outage", outage(Kind::stock, 2, stock_pair_outage_), 3},
            {Stage::operators, "a proxied operator's outage", outage(Kind::proxy, 1, proxy_outage_), 5},
            {Stage::operators, "a stock operator's stall",
             outage(Kind::stock, 1, stock_stall_, &Proxy::stall), 2},
            {Stage::operators, "a proxied operator's stall",
             outage(Kind::proxy, 1, proxy_stall_, &Proxy::stall), 3}};
  }

  void report(Report& report) const override {
    report.tables +=
        "\n| After an outage of 60 s | Stock | Proxy mode | Ratio |\n| --- | --- | --- | --- |\n";
    const auto row = [&](const char* measure, const Samples& stock, const Samples& proxy, const char* unit) {
      report.tables += fmt::format("| {} | {} | {} | {}× |\n", measure, stock.text(unit), proxy.text(unit),
                                   figure(stock.median() / proxy.median()));
    };
    row("Until a change made in it is reconciled", stock_outage_.delay, proxy_outage_.delay, "ms");
    row("The same, if the stock operator has a standby", stock_pair_outage_.delay, proxy_outage_.delay, "ms");
    row("The same, if the API server was silent", stock_stall_.delay, proxy_stall_.delay, "ms");
    row("Bytes from the API server in 30 s", stock_outage_.kilobytes, proxy_outage_.kilobytes, "kB");
  }

 private:
  using Fault = void (Proxy::*)();

  struct Outage {
    Samples delay;
    Samples kilobytes;
  };

  // The outages end one at a time, so that no operator is timed while another fills its cache.
  void endure_outage(const Setting& setting, Kind kind, int size, Fault fault, Outage& result) {
    Deployment deployment(setting, kind, size, {"--also-cache=" + cached_namespace});
    deployment.settle();
    sleep_for(outages_begun_++ * 7s);
    for (auto& replica : deployment.replicas) (replica.proxy().*fault)();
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

  Outage stock_outage_, stock_pair_outage_, proxy_outage_, stock_stall_, proxy_stall_;
  std::atomic<int> outages_begun_ = 0;
};

// A handover has two speeds, which a median would hide.
class Rollout final : public Part {
 public:
  std::vector<Job> jobs() override {
    std::vector<Job> jobs;
    for (auto& series : all_) {
      // Those that wait for the expiry need more pairs to end as soon.
      const int pairs = series.kind == Kind::stock && series.flags.empty() ? 5 : 2;
      jobs.push_back(
          {Stage::calm, series.name,
           [&series, pairs](const Setting& setting) { end_leaders(setting, series, handovers / pairs); },
           pairs});
    }
    return jobs;
  }

  void report(Report& report) const override {
    report.tables += fmt::format(
        "\n| Until the next reconcile, over {} handovers | Mean | 95th percentile | Median |\n| --- | --- | "
        "--- | --- |\n",
        handovers);
    for (const auto& [name, kind, signal, flags, delay] : all_) {
      report.tables += fmt::format("| {} | {} ms | {} ms | {} ms |\n", name, figure(delay.mean()),
                                   figure(delay.quantile(0.95)), figure(delay.median()));
    }
  }

 private:
  static constexpr int handovers = 40;

  struct Series {
    std::string name;
    Kind kind;
    int signal;
    Words flags;
    Samples delay;
  };

  static void end_leaders(const Setting& setting, Series& series, int times) {
    Deployment deployment(setting, series.kind, 2, series.flags);
    for (int count = 1; count <= times; ++count) {
      deployment.settle();
      const Run leader = deployment.await_run(count);
      Operator& replica = deployment.replica_of(leader);
      const Time signalled = now();
      ::kill(series.signal == SIGTERM ? replica.outermost().pid() : leader.pid(), series.signal);
      series.delay.add(deployment.await_run(count + 1).start.time - signalled);
      if (series.signal == SIGTERM) replica.outermost().wait();
      replica.restart_if_gone();
    }
  }

  std::array<Series, 5> all_{
      {{"Stock, with no release on exit, after SIGTERM", Kind::stock, SIGTERM},
       {"Stock, with release on exit, after SIGTERM", Kind::stock, SIGTERM, {"--release"}},
       {"Proxy mode, with no release, after SIGTERM", Kind::proxy, SIGTERM},
       {"Proxy mode, with release, after SIGTERM", Kind::proxy, SIGTERM, {"--release"}},
       {"Proxy mode, after a crash", Kind::proxy, SIGKILL}}};
};

}  // namespace

std::unique_ptr<Part> rollout() { return std::make_unique<Rollout>(); }
std::unique_ptr<Part> reconcile() { return std::make_unique<Reconcile>(); }

}  // namespace leasekeeper::bench
