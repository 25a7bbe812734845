// What the relay costs, beside haproxy and `kubectl proxy`.
#include <fmt/core.h>

#include <list>
#include <stdexcept>

#include "bench/part.h"
#include "support/files.h"
#include "support/operator.h"
#include "support/scratch.h"
#include "support/tls_client.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr std::size_t gigabyte = 1'000'000'000;
constexpr int rounds = 5;
constexpr int small_requests = 4000;

// It answers at once, so that the API server's own time does not drown what is measured.
void serve(const std::string& head, const HttpServer::Send& send) {
  if (!contains(head, "/large")) {
    send("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 1000\r\n\r\n" +
         std::string(1000, '\n'));
    return;
  }
  // In chunks, as the API server sends a list.
  constexpr std::size_t size = 50'000;
  const auto chunk = fmt::format("{:x}\r\n{}\n\r\n", size, std::string(size - 1, 'x'));
  send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
  for (std::size_t sent = 0; sent < gigabyte && send(chunk);) sent += size;
  send("0\r\n\r\n");
}

struct Relayed {
  Relayed(const Setting& setting, const std::string& server)
      : site(setting.api),
        replica(site, "a", options(setting, server)),
        access(replica.relay_kubeconfig_path()) {}

  ReplicaOptions options(const Setting& setting, const std::string& server) const {
    const auto kubeconfig =
        setting.api.write_kubeconfig(site.directory() + "/direct", server, setting.api.admin_token());
    auto options = proxied({"sleep", "inf"}, Form::wrapper, {"--kubeconfig", kubeconfig});
    options.binary = setting.binary;
    return options;
  }

  std::string head(const std::string& path) const {
    return fmt::format("GET {} HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n", path, access.token);
  }
  double mebibytes() {
    return static_cast<double>(memory_kib(replica.keeper().pid(), "status", "VmRSS")) / 1024;
  }

  Site site;
  Replica replica;
  RelayAccess access;
};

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
  bind {} ssl crt {}
  server backend {} ssl verify required ca-file {}
)";
  const auto directory = scratch_directory("haproxy");
  const auto pair = write_file(directory + "/pair.pem",
                               contents(api.ca_file()) + contents(api.serving_certificate().key_file));
  return {"haproxy", "-f",
          write_file(directory + "/haproxy.cfg",
                     fmt::format(config, address(port), pair, address(backend_port), api.ca_file()))};
}

class Relay final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "the relay's speed", [this](const Setting& setting) { race(setting); }},
            {Stage::alone, "the relay's memory", [this](const Setting& setting) { weigh(setting); }}};
  }

  void report(Report& report) const override {
    report.tables +=
        "\n| The relay | `kubectl proxy` | haproxy | leasekeeper | To haproxy | Target |\n"
        "| --- | --- | --- | --- | --- | --- |\n";
    const auto row = [&](const char* measure, Samples Costs::*samples, const char* unit) {
      const double ratio = (ours_.*samples).median() / (haproxy_.*samples).median();
      report.tables += fmt::format("| {} | {} | {} | {} | {:.2f}× | {} |\n", measure,
                                   (kubectl_.*samples).text(unit), (haproxy_.*samples).text(unit),
                                   (ours_.*samples).text(unit), ratio, must("1.5×", ratio <= 1.5));
    };
    row("CPU for a request with a reply of 1 kB", &Costs::request_cpu, "µs");
    row("CPU for a GB", &Costs::gigabyte_cpu, "ms");
    row("Added to a direct request's median time", &Costs::added_median, "µs");
    row("Added to its 99th percentile", &Costs::added_p99, "µs");
    report.tables +=
        fmt::format("| The keeper's growth while a slow reader takes 1 GB | | | {} MiB | | {} |\n",
                    figure(growth_), must("flat", growth_ < 2));
    report.tables += fmt::format("| Its RSS with 0, 500 and 1,000 watches | | | {}, {} and {} MiB | | {} |\n",
                                 figure(watching_.at(0)), figure(watching_.at(1)), figure(watching_.at(2)),
                                 must("64 MiB", watching_.at(2) <= 64));
  }

 private:
  struct Costs {
    Samples request_cpu, gigabyte_cpu, added_median, added_p99;
  };

  static void time_requests(Request request, Samples& microseconds) {
    request.url += "/api/v1/namespaces/n/configmaps/small";
    for (int count = 0; count < small_requests; ++count) {
      const Time sent = now();
      if (fetch(request).body.size() != 1000) throw std::runtime_error("no answer from " + request.url);
      microseconds.add(1e6 * to_seconds(now() - sent));
    }
  }

  static void measure(const Request& base, pid_t pid, const Samples& direct, Costs& costs) {
    Samples through;
    Duration before = cpu_time(pid);
    time_requests(base, through);
    costs.request_cpu.add(1e6 * to_seconds(cpu_time(pid) - before) / small_requests);
    costs.added_median.add(through.median() - direct.median());
    costs.added_p99.add(through.quantile(0.99) - direct.quantile(0.99));

    std::size_t received = 0;
    Request large = base;
    large.url += "/api/v1/large";
    large.timeout = 2min;
    large.on_each_line = [&](std::string_view line) { received += line.size() + 1; };
    before = cpu_time(pid);
    if (!fetch(large).ok() || received != gigabyte)
      throw std::runtime_error("bytes were lost by " + base.url);
    costs.gigabyte_cpu.add(cpu_time(pid) - before);
  }

  void race(const Setting& setting) {
    const Api& api = setting.api;
    const int port = reserve_port(), haproxy_port = reserve_port(), kubectl_port = reserve_port();
    const HttpServer backend(port, serve, api.serving_certificate());
    Relayed ours(setting, "https://" + address(port));
    const auto directory = ours.site.directory();
    const Process peer({.command = haproxy(api, haproxy_port, port), .log = directory + "/haproxy.log"});
    const Process kubectl({.command = {"kubectl", "proxy", "--kubeconfig", directory + "/direct",
                                       fmt::format("--port={}", kubectl_port)},
                           .log = directory + "/kubectl.log"});
    eventually("the peers listen", [&] { return connect_to(haproxy_port) && connect_to(kubectl_port); });

    const auto to = [&](const std::string& url) {
      Request request = ours.access.request("GET", "");
      request.url = url;
      request.ca_file = api.ca_file();
      return request;
    };
    for (int round = 0; round < rounds; ++round) {
      Samples direct;
      time_requests(to("https://" + address(port)), direct);
      measure(ours.access.request("GET", ""), ours.replica.keeper().pid(), direct, ours_);
      measure(to("https://" + address(haproxy_port)), peer.pid(), direct, haproxy_);
      measure(to("http://" + address(kubectl_port)), kubectl.pid(), direct, kubectl_);
    }
  }

  void weigh(const Setting& setting) {
    const int port = reserve_port();
    const HttpServer backend(port, serve, setting.api.serving_certificate());
    Relayed listing(setting, "https://" + address(port));
    TlsClient reader(listing.access.port);
    reader.send(listing.head("/api/v1/small")).read_until("\n\n\n");
    const double before = listing.mebibytes();
    reader.send(listing.head("/api/v1/large"));
    for (int piece = 0; piece < 100; ++piece) {
      sleep_for(100ms);
      growth_ = std::max(growth_, listing.mebibytes() - before);
      reader.skip(gigabyte / 100);
    }

    Relayed watching(setting, setting.api.url());
    std::list<TlsClient> watches;
    for (const std::size_t count : {0, 500, 1000}) {
      while (watches.size() < count) {
        const auto head = watching.head(watching.site.path("configmaps") + "?watch=1&resourceVersion=0");
        if (!contains(watches.emplace_back(watching.access.port).send(head).read_until("\r\n\r\n"), " 200 "))
          throw std::runtime_error("a watch was refused");
      }
      watching_.push_back(watching.mebibytes());
    }
  }

  Costs ours_, haproxy_, kubectl_;
  double growth_ = 0;
  std::vector<double> watching_;
};

}  // namespace

std::unique_ptr<Part> relay() { return std::make_unique<Relay>(); }

}  // namespace leasekeeper::bench
