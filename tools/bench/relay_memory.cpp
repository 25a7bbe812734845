// The keeper's memory under many watches, and under clients that go past every limit.
#include <fmt/core.h>

#include <array>
#include <list>
#include <stdexcept>

#include "bench/relayed.h"
#include "support/http2.h"
#include "support/tls_client.h"

namespace leasekeeper::bench {
namespace {

using namespace support;
using Reading = Http2Client::Reading;

double mebibytes(Relayed& keeper, const char* field = "VmRSS") {
  return static_cast<double>(memory_kib(keeper.pid(), "status", field)) / 1024;
}

// Each opens `count` watches, and returns how many were let in. Any other must have got a 429.
class Watches {
 public:
  Watches(const Relayed& keeper, std::string path) : access_(keeper.access), path_(std::move(path)) {}

  int open_http2(int count, Reading reading = Reading::discard) {
    constexpr int batch = 50;
    int opened = 0;
    for (int number = 0; number < count; number += batch) {
      if (number % 1000 == 0) http2_.emplace_back(access_.port, access_.token);
      std::array<const Http2Client::Reply*, batch> replies{};
      for (auto& reply : replies) reply = &http2_.back().send("GET", path_, "", reading);
      for (const auto* reply : replies) {
        http2_.back().await([&] { return reply->status != 0; });
        opened += let_in(reply->status);
      }
    }
    return opened;
  }

  int open_http1(int count) {
    const auto head =
        fmt::format("GET {} HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n", path_, access_.token);
    int opened = 0;
    for (int number = 0; number < count; ++number) {
      const auto reply = http1_.emplace_back(access_.port).send(head).read_until("\r\n\r\n");
      const int added = let_in(reply.empty() ? 0 : std::stoi(reply.substr(reply.find(' '))));
      if (added == 0) http1_.pop_back();
      opened += added;
    }
    return opened;
  }

 private:
  static int let_in(int status) {
    if (status != 200 && status != 429) throw std::runtime_error(fmt::format("a watch got {}", status));
    return status == 200 ? 1 : 0;
  }

  const RelayAccess& access_;
  std::string path_;
  std::list<Http2Client> http2_;
  std::list<TlsClient> http1_;
};

class RelayMemory final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "a thousand watches", [this](const Setting& setting) { weigh(setting); }},
            {Stage::alone, "too many watches", [this](const Setting& setting) { overload(setting); }}};
  }

  void report(Report& report) const override {
    report.tables +=
        "\n| The relay's memory | Let in | Connections | The keeper |\n| --- | --- | --- | "
        "--- |\n" +
        rows_;
  }

 private:
  void weigh(const Setting& setting) {
    for (const bool http2 : {true, false}) {
      Proxy proxy(setting.api.port());
      Relayed keeper(setting, proxy.url());
      Watches watches(keeper, keeper.site.path("configmaps") + "?watch=1&resourceVersion=0");
      fetch(keeper.access.request("GET", "/version"));
      const double before = mebibytes(keeper);
      const int opened = http2 ? watches.open_http2(1000) : watches.open_http1(1000);
      const double growth = mebibytes(keeper) - before;
      const int connections = proxy.connections_open();
      rows_ +=
          fmt::format("| 1,000 watches in {} | {} | {} | Grows by {} MiB, from {} |\n",
                      http2 ? "HTTP/2" : "HTTP/1.1", opened, connections, figure(growth), figure(before));
    }
  }

  void overload(const Setting& setting) {
    const auto trial = [&](const char* name, Http2Server::Act act, const std::function<int(Watches&)>& open) {
      const int port = reserve_port();
      const Http2Server server(
          port, [=](const auto&, const auto&) { return act; }, setting.api.serving_certificate(), 1000);
      Relayed keeper(setting, "https://" + address(port));
      Watches watches(keeper, "/api/v1/pods?watch=1");
      const int opened = open(watches);
      sleep_for(2s);
      const double peak = mebibytes(keeper, "VmHWM");
      rows_ += fmt::format("| {} | {} | | {} MiB at its peak |\n", name, opened, figure(peak));
    };
    using Act = Http2Server::Act;
    trial("40,000 watches in HTTP/2", Act::watch, [](Watches& all) { return all.open_http2(40'000); });
    trial("10,000 watches in HTTP/1.1", Act::watch, [](Watches& all) { return all.open_http1(10'000); });
    trial("40,000 busy watches in HTTP/2 that are never read", Act::flood,
          [](Watches& all) { return all.open_http2(40'000, Reading::never); });
    trial("1,000 in HTTP/1.1", Act::flood, [](Watches& all) { return all.open_http1(1000); });
  }

  std::string rows_;
};

}  // namespace

std::unique_ptr<Part> watches() { return std::make_unique<RelayMemory>(); }

}  // namespace leasekeeper::bench
