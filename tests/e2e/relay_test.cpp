// The relay as an HTTP server: what passes through it, and what it refuses.
#include <fmt/core.h>

#include <atomic>
#include <future>
#include <list>
#include <thread>

#include "e2e/proxied.h"
#include "support/http2.h"
#include "support/tls_client.h"

namespace leasekeeper::support {
namespace {

struct Relayed {
  // With a handler, a fake stands in for the API server.
  explicit Relayed(const HttpServer::Handler& fake = nullptr) {
    if (fake) {
      const int port = reserve_port();
      server.emplace(port, fake, site.api().serving_certificate());
      a.proxy().route_to(port);
    }
    a.use_admin_token();
    a.start_keeper();
    relay.emplace(a.relay_kubeconfig_path());
    EVENTUALLY(a.state() == "running");
  }

  static ReplicaOptions options() {
    auto options = proxied({"sleep", "300"});
    options.start = false;
    return options;
  }

  Site site{shared_api()};
  std::optional<HttpServer> server;
  Replica a{site, "a", options()};
  std::optional<RelayAccess> relay;
};

TEST_CASE("relay: kubectl gets and watches and applies through it") {
  Relayed relayed;
  const Words kubectl = {"kubectl", "--kubeconfig", relayed.a.relay_kubeconfig_path(), "--cache-dir",
                         relayed.site.directory()};
  const Process watch({.command = kubectl + Words{"get", "configmaps", "--watch"},
                       .log = relayed.site.directory() + "/watch"});
  const auto manifest =
      fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: large}}, data: {{a: {}}}}}",
                  std::string(900'000, 'x'));
  CHECK(run(kubectl + Words{"apply", "--server-side", "--filename=-"}, {}, "---\n" + manifest).status == 0);
  EVENTUALLY(watch.logged("large"));
  CHECK(must_run(kubectl + Words{"get", "configmap", "large", "--output=jsonpath={.data.a}"}).size() ==
        900'000);
}

TEST_CASE("relay: protobuf and gzip and chunked requests pass as they are") {
  Relayed relayed;
  const Site& site = relayed.site;
  auto create = relayed.relay->request(
      "POST", site.path("configmaps"),
      fmt::format(R"({{"metadata":{{"name":"x"}},"data":{{"a":"{}"}}}})", std::string(500'000, 'x')));
  create.headers.insert(create.headers.end(), {"Transfer-Encoding: chunked", "Expect: 100-continue"});
  CHECK(fetch(create).status == 201);
  for (const auto* header : {"Accept: application/vnd.kubernetes.protobuf", "Accept-Encoding: gzip"}) {
    auto direct = site.api().request("GET", site.path("configmaps") + "/x");
    auto through = relayed.relay->request("GET", site.path("configmaps") + "/x");
    for (auto* request : {&direct, &through}) request->headers.emplace_back(header);
    const auto expected = fetch(direct).body;
    REQUIRE_FALSE(expected.starts_with("{"));
    CHECK((fetch(through).body == expected));
  }
  CHECK(fetch(relayed.relay->request("HEAD", "/version")).status ==
        fetch(site.api().request("HEAD", "/version")).status);
}

TEST_CASE("relay: malformed and huge and stalled requests are refused and delay no renewal or pause") {
  WidgetSite site;
  Replica a(site, "a", proxied(widget_operator(site)));
  const Run first = a.await_run(1);
  const RelayAccess relay(a.relay_kubeconfig_path());
  const auto put_lease =
      fmt::format("PUT {} HTTP/1.1\r\nAuthorization: Bearer {}\r\n", site.lease_path(), relay.token);

  std::vector<Fd> never_shake_hands(300);
  for (auto& socket : never_shake_hands) socket = connect_to(relay.port);
  TlsClient stalls_in_head(relay.port);
  TlsClient stalls_in_body(relay.port);
  stalls_in_head.send("GET /version HTTP/1.1\r\nHo");
  stalls_in_body.send(put_lease + "Content-Length: 10\r\n\r\n{");

  const std::vector<std::pair<std::string, std::string>> refused{
      {"nonsense\r\n\r\n", "400"},
      {"GET http://127.0.0.1:1/ HTTP/1.1\r\n\r\n", "400"},
      {"POST /api HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"POST /api HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "400"},
      {put_lease + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", "400"},
      {"GET /version HTTP/1.1\r\nA: " + std::string(100'000, 'a'), "431"},
      {"POST /api HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", "413"},
      {put_lease + "Content-Length: 300000\r\n\r\n", "413"}};
  for (const auto& [request, status] : refused) {
    CHECK(TlsClient(relay.port).send(request).read_until("}").substr(0, 12) == "HTTP/1.1 " + status);
  }
  CHECK(stalls_in_body.read_until("}").starts_with("HTTP/1.1 408"));
  CHECK(stalls_in_head.read_until() == "");
  CHECK(a.decisions("Paused") == 0);

  for (auto& socket : never_shake_hands) socket = connect_to(relay.port);
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  EVENTUALLY(!a.leads());
  const auto write = fetch(relay.request("DELETE", widgets_path(site) + "/busy"));
  CHECK(write.status == 503);
  CHECK(contains(write.body, "no permit"));
}

TEST_CASE("relay: a client that keeps it busy delays no renewal or pause") {
  WidgetSite site;
  Replica a(site, "a", proxied(widget_operator(site)));
  const Run first = a.await_run(1);
  const RelayAccess relay(a.relay_kubeconfig_path());
  // The relay refuses these by itself, so the load is not on the API server that other cases share.
  std::atomic<int> refused = 0;
  const std::jthread load([&](const std::stop_token& stop) {
    for (const Time end = now() + patience; !stop.stop_requested() && now() < end;) {
      Http2Client client(relay.port, relay.token);
      for (int count = 0; count < 900; ++count) client.send("OPTIONS", "*");
      refused += client.fetch("OPTIONS", "*").status == 400 ? 900 : 0;
    }
  });
  site.await_renewals(8);
  CHECK(refused > 0);
  CHECK(a.decisions("Paused") == 0);

  a.proxy().refuse();
  const Time cut_off = now();
  EVENTUALLY(stopped(first.pid()));
  CHECK(now() - cut_off < site.timings().lease_duration);
}

// The API server sends a GOAWAY after each request that it cannot authenticate.
TEST_CASE("relay: a stranger's GOAWAYs cost the controller no write and no watch") {
  Relayed relayed;
  const auto path = relayed.site.path("configmaps");
  // With the keeper's token and not the lent one, it shares the stranger's connections.
  const auto& token = relayed.site.api().admin_token();
  Http2Client watcher(relayed.relay->port, token);
  const auto& watch = watcher.send("GET", path + "?watch=1&resourceVersion=0");
  watcher.await([&] { return watch.status == 200; });

  constexpr int writes = 40;
  auto stranger = std::async(std::launch::async, [&] {
    for (int count = 0; count < writes; ++count) fetch(relayed.relay->request("GET", path, "", "wrong"));
  });
  for (int count = 0; count < writes; ++count) {
    const auto object = fmt::format(R"({{"metadata":{{"name":"n{}"}}}})", count);
    CHECK(fetch(relayed.relay->request("POST", path, object, token)).status == 201);
  }
  stranger.get();
  CHECK(relayed.a.proxy().connections_accepted() > writes / 2);
  watcher.await([&] { return contains(watch.body, fmt::format(R"("n{}")", writes - 1)); });
}

TEST_CASE("relay: a request that may have arrived is never sent twice") {
  std::atomic<int> arrived = 0;
  Relayed relayed([&](const std::string& head, const HttpServer::Send& send) {
    if (!contains(head, "POST /x")) {
      send("HTTP/1.1 200 \r\nContent-Length: 0\r\n\r\n");
    } else {
      ++arrived;
      send("nonsense\r\n\r\n");
    }
  });
  CHECK(fetch(relayed.relay->request("GET", "/warm")).status == 200);
  CHECK(fetch(relayed.relay->request("POST", "/x", "{}")).status == 0);
  CHECK(arrived == 1);
}

TEST_CASE("relay: a slow reader slows the API server instead of filling the memory") {
  constexpr std::size_t piece = 1 << 16;
  std::atomic<std::size_t> sent = 0;
  // The tests' own proxy would buffer it all.
  Site site(shared_api());
  const int port = reserve_port();
  const auto endless = [&](const std::string& head, const HttpServer::Send& send) {
    if (!contains(head, "/endless")) return;
    send(http_head(200, 1 << 30));
    while (sent < 1 << 30 && send(std::string(piece, 'x'))) sent += piece;
  };
  const HttpServer server(port, endless, site.api().serving_certificate());
  const auto kubeconfig =
      site.api().write_kubeconfig(site.directory() + "/direct", "https://" + address(port), "token");
  const Replica a(site, "a", proxied({"sleep", "300"}, Form::wrapper, {"--kubeconfig", kubeconfig}));

  TlsClient reader(RelayAccess(a.relay_kubeconfig_path()).port);
  reader.send("GET /endless HTTP/1.1\r\n\r\n").read_until("xxx");
  THROUGHOUT(3s, sent < 64 << 20);
}

TEST_CASE("relay: after an upgrade bytes pass both ways") {
  Relayed relayed([](const std::string& head, const HttpServer::Send& send) {
    if (contains(head, "Upgrade: echo") && contains(head, "Connection: Upgrade")) {
      send("HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nhello");
    } else {
      send(head);
    }
  });
  TlsClient client(relayed.relay->port);
  CHECK(contains(
      client.send("GET /exec HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n").read_until("hello"),
      "Upgrade: echo"));
  CHECK(client.send("ping\r\n\r\n").read_until("\n") == "ping\r\n");
}

TEST_CASE("relay: its certificate has the name that old releases of kube-rs verify") {
  const Relayed relayed;
  const auto& relay = *relayed.relay;
  const auto host = fmt::format("kubernetes.default.svc:{}", relay.port);
  CHECK(run({"curl", "--fail", "--cacert", relay.ca_file, "--resolve", host + ":127.0.0.1",
             "https://" + host + "/version"})
            .status == 0);
}

}  // namespace
}  // namespace leasekeeper::support
