// What it costs to keep as many Leases as one process may have kept.
#include <fmt/core.h>

#include <algorithm>

#include "bench/group.h"
#include "support/files.h"
#include "support/operator.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr int count = 256;
constexpr Duration calm = 20s;
constexpr Duration stall = 20s;

// At the client's end, since a proxy that stalls does not see that one was closed.
int open_to(int port) {
  const auto established = fmt::format(":{:04X} 01 ", port);
  return static_cast<int>(occurrences(contents("/proc/net/tcp"), established));
}

class Leases final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "many Leases", [this](const Setting& setting) { measure(setting); }}};
  }

  void report(Report& report) const override { report.tables += table_; }

 private:
  void measure(const Setting& setting) {
    Site site(setting.api, {.timings = timings});
    install_widgets(site, true);
    site.grant(lease_right({"get", "watch", "create", "update"}));
    auto options = proxied(widget_operator(site, {fmt::format("--shards={}", count - 1)}));
    options.binary = setting.binary;
    Replica a(site, "a", options);
    eventually(
        "all are kept",
        [&] {
          return std::ranges::count_if(a.status()["leases"].items(), [](const Json& lease) {
                   return lease["held"].boolean() == true;
                 }) == count;
        },
        2min);
    sleep_for(90s);  // The connections that its start needed have closed by then.

    const pid_t keeper = a.keeper().pid(), controller = a.await_controller();
    const Duration keeper_before = cpu_time(keeper), controller_before = cpu_time(controller);
    sleep_for(calm);
    const auto keepers = 1000 * (cpu_time(keeper) - keeper_before) / calm;
    const auto controllers = 1000 * (cpu_time(controller) - controller_before) / calm;
    const int open = open_to(a.proxy().port()), before = a.proxy().connections_accepted();

    int most_open = 0;
    const auto count_open = [&] { most_open = std::max(most_open, open_to(a.proxy().port())); };
    a.proxy().stall();
    (void)within(stall, [&] { return count_open(), false; });
    const Time healed = now();
    a.proxy().heal();
    eventually("it runs again", [&] { return count_open(), a.state() == "running"; });
    table_ = fmt::format(
        "\n| {} kept Leases | |\n| --- | --- |\n| Connections when calm | {} |\n"
        "| Through a stall of 20 s: the most that were open; new ones | {}; {} |\n"
        "| Resumed after the stall, in | {} |\n| Restarts | {} |\n| The keeper's peak memory | {} MiB |\n"
        "| CPU when calm: the keeper's; the operator's own | {}m; {}m |\n",
        count, open, most_open, a.proxy().connections_accepted() - before, format_duration(now() - healed),
        a.metric("leasekeeper_restarts_total"), peak_memory_kib(keeper) >> 10, keepers, controllers);
  }

  std::string table_;
};

}  // namespace

std::unique_ptr<Part> leases() { return std::make_unique<Leases>(); }

}  // namespace leasekeeper::bench
