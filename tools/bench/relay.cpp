// The time that the relay takes, beside haproxy. Both speak HTTP/2 on both sides.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "bench/cached.h"
#include "bench/relayed.h"
#include "support/scratch.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr std::size_t gigabyte = 1'000'000'000;
constexpr int rounds = 5;
constexpr int callers = 32;
constexpr int small_requests = 50'000;
constexpr int cache_fills = 15;

const std::string folder = "/api/v1/namespaces/n/configmaps";

// It answers at once, so that the API server's own time does not drown what is measured.
Words backend(const Api& api, int port) {
  const auto root = scratch_directory("files");
  std::filesystem::create_directories(root + folder);
  write_file(root + folder + "/small", std::string(1000, 'x'));
  std::filesystem::resize_file(write_file(root + folder + "/large", ""), gigabyte);
  return {"nghttpd",
          "--address=127.0.0.1",
          "--htdocs=" + root,
          std::to_string(port),
          api.serving_certificate().key_file,
          api.ca_file()};
}

Words haproxy(const Api& api, int port, int backend_port) {
  constexpr auto config = R"(global
  nbthread 1
  maxconn 100
defaults
  mode http
  http-reuse always
  timeout connect 10s
  timeout client 60s
  timeout server 60s
listen relay
  bind {} ssl crt {} alpn h2
  server backend {} ssl verify required ca-file {} alpn h2
)";
  const auto directory = scratch_directory("haproxy");
  const auto pair = write_file(directory + "/pair.pem",
                               contents(api.ca_file()) + contents(api.serving_certificate().key_file));
  return {"haproxy", "-f",
          write_file(directory + "/haproxy.cfg",
                     fmt::format(config, address(port), pair, address(backend_port), api.ca_file()))};
}

// With client-go's headers and windows, and a service account's token.
struct Load {
  void run(int port, const std::string& file, int requests, Samples& microseconds) const {
    std::filesystem::remove(log);
    const auto output = must_run({"h2load", fmt::format("--requests={}", requests),
                                  fmt::format("--max-concurrent-streams={}", callers), "--window-bits=22",
                                  "--header=authorization: Bearer " + token,
                                  "--header=accept: application/vnd.kubernetes.protobuf, */*",
                                  "--header=accept-encoding: gzip", "--log-file=" + log,
                                  "https://" + address(port) + folder + "/" + file});
    const auto bytes = requests * (file == "large" ? gigabyte : 1000);
    if (!contains(output, fmt::format(" {} 2xx", requests)) ||
        !contains(output, fmt::format("({}) data", bytes)))
      throw std::runtime_error("requests or bytes were lost:\n" + output);

    std::vector<double> times;
    std::ifstream lines(log);
    for (double began = 0, status = 0, time = 0; lines >> began >> status >> time;) times.push_back(time);
    std::ranges::sort(times);
    for (const double time : times) microseconds.add(time);
  }

  std::string token;
  std::string log;
};

class Relay final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "the relay's speed", [this](const Setting& setting) { race(setting); }}};
  }

  void report(Report& report) const override {
    report.tables += "\n| The relay's speed | haproxy | leasekeeper | Ratio |\n| --- | --- | --- | --- |\n";
    const auto row = [&](const char* measure, Samples Costs::*samples, const char* unit) {
      const double ratio = (ours_.*samples).median() / (haproxy_.*samples).median();
      report.tables += fmt::format("| {} | {} | {} | {:.2f}× |\n", measure, (haproxy_.*samples).text(unit),
                                   (ours_.*samples).text(unit), ratio);
    };
    row("CPU for a request with a reply of 1 kB", &Costs::request_cpu, "µs");
    row("CPU for a GB", &Costs::gigabyte_cpu, "ms");
    row("Added to a direct request's median time", &Costs::added_median, "µs");
    row("Added to its 99th percentile", &Costs::added_p99, "µs");
  }

 private:
  struct Costs {
    Samples request_cpu, gigabyte_cpu, added_median, added_p99;
  };

  static void measure(const Load& load, int port, pid_t pid, const Samples& direct, Costs& costs) {
    Samples through, large;
    Duration before = cpu_time(pid);
    load.run(port, "small", small_requests, through);
    costs.request_cpu.add(1e6 * to_seconds(cpu_time(pid) - before) / small_requests);
    costs.added_median.add(through.median() - direct.median());
    costs.added_p99.add(through.quantile(0.99) - direct.quantile(0.99));

    before = cpu_time(pid);
    load.run(port, "large", 1, large);
    costs.gigabyte_cpu.add(cpu_time(pid) - before);
  }

  void race(const Setting& setting) {
    const Api& api = setting.api;
    const int port = reserve_port(), haproxy_port = reserve_port();
    Relayed ours(setting, "https://" + address(port));
    const auto directory = ours.site.directory();
    const Process server({.command = backend(api, port), .log = directory + "/nghttpd.log"});
    const Process peer({.command = haproxy(api, haproxy_port, port), .log = directory + "/haproxy.log"});
    eventually("the peers listen", [&] { return connect_to(port) && connect_to(haproxy_port); });

    // As in a pod, the caller's token is the keeper's own.
    const Load load{ours.site.token(), directory + "/times"};
    api.write_kubeconfig(directory + "/direct", "https://" + address(port), load.token);
    for (int round = 0; round < rounds; ++round) {
      Samples direct;
      load.run(port, "small", small_requests, direct);
      measure(load, ours.access.port, ours.pid(), direct, ours_);
      measure(load, haproxy_port, peer.pid(), direct, haproxy_);
    }
  }

  Costs ours_, haproxy_;
};

class CacheFill final : public Part {
 public:
  void prepare(const Setting& setting) override { fill_cached_namespace(setting.api); }

  std::vector<Job> jobs() override {
    return {{Stage::alone, "filling a cache", [this](const Setting& setting) { fill(setting); }}};
  }

  void report(Report& report) const override {
    const double ratio = relayed_.median() / direct_.median();
    report.tables += fmt::format(
        "\n| An operator with 20,000 cached objects | Direct | Through the relay | Ratio |\n"
        "| --- | --- | --- | --- |\n| From its start to its first reconcile | {} | {} | {:.2f}× |\n",
        direct_.text("ms"), relayed_.text("ms"), ratio);
  }

 private:
  void fill(const Setting& setting) {
    Relayed ours(setting, setting.api.url());
    Site& site = ours.site;
    install_widgets(site, false);
    const auto time = [&](const std::string& kubeconfig, Samples& samples) {
      const auto before = site.record().runs().size();
      const Time began = now();
      const Process process(
          {.command = widget_operator(site, {"--leader-elect=false", "--also-cache=" + cached_namespace}),
           .log = site.directory() + "/operator.log",
           .environment = {{"KUBECONFIG", kubeconfig}, {"POD_NAME", "a"}}});
      eventually("the operator reconciles", [&] { return site.record().runs().size() > before; });
      samples.add(site.record().runs().back().start.time - began);
    };
    for (int round = 0; round < cache_fills; ++round) {
      time(site.directory() + "/direct", direct_);
      time(ours.replica.relay_kubeconfig_path(), relayed_);
    }
  }

  Samples direct_, relayed_;
};

}  // namespace

std::unique_ptr<Part> relay() { return std::make_unique<Relay>(); }
std::unique_ptr<Part> cache() { return std::make_unique<CacheFill>(); }

}  // namespace leasekeeper::bench
