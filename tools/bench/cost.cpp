// What it costs the API server and the node while nothing happens.
#include <fmt/core.h>

#include "bench/group.h"
#include "support/files.h"
#include "support/scratch.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

class Requests final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::busy, "client-go's requests",
             [this](const Setting& s) { count(s, Elector::client_go, theirs_); }},
            {Stage::busy, "leasekeeper's requests",
             [this](const Setting& s) { count(s, Elector::leasekeeper, ours_); }}};
  }

  void report(Report& report) const override {
    const double theirs = theirs_.pair.median();
    const double ours = ours_.pair.median();
    report.rows.push_back({"Requests a minute, leader and standby, probes included", theirs_.pair.text(),
                           ours_.pair.text(), figure(theirs / ours) + "×"});
    const double ratio = theirs_.further.median() / ours_.further.median();
    report.rows.push_back({"Requests a minute for each further standby", theirs_.further.text(),
                           ours_.further.text(), figure(ratio) + "×"});
  }

 private:
  struct Counts {
    Samples pair;
    Samples further;
  };

  static void count(const Setting& setting, Elector elector, Counts& counts) {
    constexpr int further = 3;
    constexpr int minutes = 3;
    const Group pair(setting, elector, 2);
    const Group crowd(setting, elector, 2 + further);
    const Time start = now() + timings.lease_duration;
    sleep_for(start + minutes * 1min + 1s - now());
    for (Time from = start; from < start + minutes * 1min; from += 1min) {
      const auto in = [&](const Group& group) {
        return setting.audit.between(group.site(), from, from + 1min).requests;
      };
      counts.pair.add(in(pair));
      counts.further.add(1.0 * (in(crowd)-in(pair)) / further);
    }
  }

  Counts theirs_;
  Counts ours_;
};

class Footprint final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::busy, "footprint of a sidecar",
             [this](const Setting& s) { watch(s, Form::sidecar, sidecar_); }},
            {Stage::busy, "footprint of a wrapper",
             [this](const Setting& s) { watch(s, Form::wrapper, wrapper_); }}};
  }

  void report(Report& report) const override {
    for (const auto& [form, usage] : {std::pair{"sidecar", &sidecar_}, {"wrapper", &wrapper_}}) {
      report.rows.push_back({fmt::format("PSS of a leading keeper and its shim, {} form", form), "",
                             usage->memory.text("MiB")});
      report.rows.push_back({"Their share of a core", "", usage->cpu.text("%")});
    }
  }

 private:
  struct Usage {
    Samples memory;
    Samples cpu;
  };

  static void watch(const Setting& setting, Form form, Usage& usage) {
    Site site(setting.api, {.timings = timings});
    // With a copy of its own, no other replica of the benchmark bears a share of its pages.
    const auto binary = copy_program(setting.binary, scratch_directory("binary"));
    Replica replica(site, "a", {.form = form, .command = idle_controller(site), .binary = binary});
    replica.await_run(1);
    const pid_t keeper = replica.keeper().pid();
    const pid_t shim = replica.shim_pid();
    sleep_for(timings.lease_duration);
    for (int i = 0; i < 6; ++i) {
      const Time since = now();
      const Duration before = cpu_time(keeper) + cpu_time(shim);
      // As the kubelet's two probes would.
      for (int probe = 0; probe < 3; ++probe) {
        if (!replica.ready() || !replica.get("/healthz").ok()) throw std::runtime_error("a probe failed");
        sleep_for(10s);
      }
      usage.cpu.add(100 * to_seconds(cpu_time(keeper) + cpu_time(shim) - before) / to_seconds(now() - since));
      usage.memory.add((memory_kib(keeper, "smaps_rollup", "Pss") + memory_kib(shim, "smaps_rollup", "Pss")) /
                       1024.0);
    }
  }

  Usage sidecar_;
  Usage wrapper_;
};

}  // namespace

std::unique_ptr<Part> requests() { return std::make_unique<Requests>(); }
std::unique_ptr<Part> footprint() { return std::make_unique<Footprint>(); }

}  // namespace leasekeeper::bench
