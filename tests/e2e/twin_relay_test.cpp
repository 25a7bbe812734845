// Whatever a client would learn from the API server directly, it learns as soon through the relay.
#include <fmt/core.h>

#include <future>

#include "e2e/proxied.h"
#include "support/client_go.h"
#include "support/control_plane.h"
#include "support/http2.h"
#include "support/tls_client.h"

namespace leasekeeper::support {
namespace {

// Two ways to one server, each through a proxy of its own: straight there, and through a keeper's relay.
class TwoWays {
 public:
  struct Way {
    std::string name;
    std::string kubeconfig;
    int port;
    std::string token;
    Proxy& proxy;
  };

  static Words idler(Site& /*site*/) { return {"sleep", "300"}; }

  explicit TwoWays(int server_port = shared_api().port(),
                   const std::function<Words(Site&)>& controller = idler)
      : straight_(server_port) {
    auto options = proxied(controller(site));
    options.start = false;
    keeper.emplace(site, "a", options).proxy().route_to(server_port);
    keeper->use_admin_token();
    keeper->start_keeper();
    const RelayAccess relay(keeper->relay_kubeconfig_path());
    const auto& token = site.api().admin_token();
    const auto kubeconfig =
        site.api().write_kubeconfig(site.directory() + "/stock", straight_.url(), token, site.name_space());
    ways.push_back({"stock", kubeconfig, straight_.port(), token, straight_});
    ways.push_back({"relayed", keeper->relay_kubeconfig_path(), relay.port, relay.token, keeper->proxy()});
  }

  // Runs it on both at once, and returns the stock result and the relayed one.
  auto on_both(const auto& trial) {
    auto stock = std::async(std::launch::async, [&] { return trial(ways[0]); });
    auto relayed = trial(ways[1]);
    return std::pair(stock.get(), relayed);
  }

  Words kubectl(const Way& way, const Words& arguments) const {
    return Words{"kubectl", "--kubeconfig", way.kubeconfig, "--cache-dir",
                 site.directory() + "/" + way.name + "-cache"} +
           arguments;
  }

  static Words python(const Way& way, const std::string& program) {
    return {"/usr/bin/python3", "-c",
            fmt::format("from kubernetes import client, config, watch\nconfig.load_kube_config('{}')\n{}",
                        way.kubeconfig, program)};
  }

  // How long a program that has seen the ConfigMap "marker" goes on once nothing passes. `patience` and more
  // mean that it does not end.
  Duration outlasts_silence(const Way& way, const Words& command) const {
    Process program({.command = command, .log = site.directory() + "/" + way.name + ".log"});
    eventually("the watch has begun", [&] { return program.logged("marker"); });
    way.proxy.stall();
    const Time began = now();
    return within(patience + 3s, [&] { return !program.running(); }) ? now() - began : patience + 3s;
  }

  void create_marker() const {
    site.api().create(site.path("configmaps"), R"({"metadata":{"name":"marker"}})");
  }
  std::string watch_path() const { return site.path("configmaps") + "?watch=1&resourceVersion=0"; }

  Site site{shared_api()};
  std::optional<Replica> keeper;
  std::vector<Way> ways;

 private:
  Proxy straight_;
};
using Way = TwoWays::Way;

TEST_CASE("twin: kube-controller-manager's connections, and its attempts in an outage" *
          doctest::timeout(200)) {
  // The quota controller watches nearly every resource, and changes nothing here.
  const std::string controllers = "resourcequota";
  const auto count = [](Proxy& proxy) {
    const int open = proxy.connections_open(), before = proxy.connections_accepted();
    proxy.hang_up();
    sleep_for(20s);
    return std::pair(open, proxy.connections_accepted() - before);
  };
  const std::string synced = R"("Caches are synced" controller="resource quota")";

  Site site(shared_api(), {.timings = default_timings}), other(shared_api(), {.timings = default_timings});
  Proxy straight(site.api().port());
  const auto kubeconfig =
      site.api().write_kubeconfig(other.directory() + "/stock", straight.url(), site.api().admin_token());
  auto options = proxied(kube_controller_manager(relay_kubeconfig, controllers) + election_flags(site));
  options.start = false;
  Replica a(site, "a", options);
  a.use_admin_token();

  Fd turn = await_turn_to_start(site.api());
  const Process process({.command = kube_controller_manager(kubeconfig, controllers) + election_flags(other),
                         .log = other.directory() + "/stock.log"});
  EVENTUALLY(process.logged(synced));
  a.start_keeper();
  EVENTUALLY(contains(a.log(), synced));
  turn = {};
  EVENTUALLY(a.metric("leasekeeper_proxy_watches") >= 20);

  auto counting = std::async(std::launch::async, count, std::ref(straight));
  const auto [open, attempts] = count(a.proxy());
  const auto [stock_open, stock_attempts] = counting.get();
  CHECK(open <= stock_open + 4);
  CHECK(attempts <= stock_attempts);
}

TEST_CASE("twin: kubectl's watch ends when its connection passes nothing on" * doctest::timeout(200)) {
  TwoWays twins;
  twins.create_marker();
  const auto [stock, relayed] = twins.on_both([&](const Way& way) {
    return twins.outlasts_silence(way, twins.kubectl(way, {"get", "--raw", twins.watch_path()}));
  });
  CHECK(relayed <= stock);
  CHECK(relayed < 45s);
}

TEST_CASE("twin: Python's watch, in HTTP/1.1, ends too" * doctest::timeout(200)) {
  TwoWays twins;
  twins.create_marker();
  const auto program = fmt::format(R"(
for event in watch.Watch().stream(client.CoreV1Api().list_namespaced_config_map, "{}", resource_version="0", timeout_seconds=600):
    print(event["object"].metadata.name, flush=True)
)",
                                   twins.site.name_space());
  const auto [stock, relayed] = twins.on_both(
      [&](const Way& way) { return twins.outlasts_silence(way, TwoWays::python(way, program)); });
  CHECK(relayed <= stock);
  CHECK(relayed < 45s);
}

TEST_CASE("twin: a GET whose connection is closed before the reply is sent again by its client") {
  std::atomic<bool> armed = false;
  const int port = reserve_port();
  const auto hangs_up_once = [&](const std::string& /*method*/, const std::string& path) {
    return path.starts_with("/api") && armed.exchange(false) ? Http2Server::Act::hang_up
                                                             : Http2Server::Act::echo;
  };
  const Http2Server server(port, hangs_up_once, shared_api().serving_certificate());
  TwoWays twins(port);
  const auto comes_through = [&](const Words& command) {
    armed = true;
    return run(command).status == 0 && !armed;
  };
  CHECK(comes_through(twins.kubectl(twins.ways[0], {"api-versions"})));
  CHECK(comes_through(twins.kubectl(twins.ways[1], {"api-versions"})));
  // This server has no HTTP/1.1 for a stock Python client, whose urllib3 would try again.
  CHECK(comes_through(TwoWays::python(twins.ways[1], "client.CoreV1Api().read_namespace('default')")));
}

TEST_CASE("twin: a new client's read does not wait for a connection that died before it came") {
  TwoWays twins;
  const auto [stock, relayed] = twins.on_both([&](const Way& way) {
    const auto get = twins.kubectl(way, {"get", "--raw", "/version", "--request-timeout=12s"});
    must_run(get);
    way.proxy.silence_open_connections();
    return run(get).status;
  });
  CHECK(stock == 0);
  CHECK(relayed == 0);
}

TEST_CASE("twin: a request of 20 s succeeds although a Lease call is late" * doctest::timeout(200)) {
  // The API server waits for a webhook that never answers, and then goes on without it.
  std::atomic<int> waiting = 0;
  const int port = reserve_port();
  const HttpServer webhook(
      port, [&](const auto&, const auto&) { ++waiting; }, shared_api().serving_certificate());
  TwoWays twins(shared_api().port(), [](Site& site) {
    install_widgets(site, false);
    return widget_operator(site);
  });
  const Site& site = twins.site;
  twins.keeper->await_run(1);
  const std::string webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  site.api().create(
      webhooks,
      fmt::format(R"({{"metadata":{{"name":"{0}"}},"webhooks":[{{"name":"slow.example.com",
      "clientConfig":{{"url":"https://{1}","caBundle":"{2}"}},"timeoutSeconds":20,"failurePolicy":"Ignore",
      "namespaceSelector":{{"matchLabels":{{"kubernetes.io/metadata.name":"{0}"}}}},
      "rules":[{{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["secrets"]}}],
      "sideEffects":"None","admissionReviewVersions":["v1"]}}]}})",
                  site.name_space(), address(port), must_run({"base64", "--wrap=0", site.api().ca_file()})));
  eventually("the webhook is called", [&] {
    auto trial =
        site.api().request("POST", site.path("secrets") + "?dryRun=All", R"({"metadata":{"name":"x"}})");
    trial.timeout = 500ms;
    return !fetch(trial).ok() && waiting > 0;
  });

  const int before = waiting;
  const auto [stock, relayed] = twins.on_both([&](const Way& way) {
    Http2Client client(way.port, way.token);
    const auto& reply =
        client.send("POST", site.path("secrets"), fmt::format(R"({{"metadata":{{"name":"{}"}}}})", way.name));
    client.await([&] { return waiting >= before + 2; });
    way.proxy.hold_replies();
    sleep_for(2200ms);
    way.proxy.heal();
    client.await([&] { return reply.over; });
    return reply.status;
  });
  site.api().remove(webhooks + "/" + site.name_space());
  CHECK(stock == 201);
  CHECK(relayed == 201);
  CHECK(twins.keeper->metric("leasekeeper_proxy_ended_watches_total") == 0);
}

std::string websocket_request(const TwoWays& twins, const Way& way) {
  return fmt::format(
      "GET {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nOrigin: https://localhost\r\n"
      "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
      twins.watch_path(), way.token);
}

TEST_CASE("twin: a WebSocket watch stays while it is quiet, and gets nothing but its events" *
          doctest::timeout(200)) {
  TwoWays twins;
  auto later = std::async(std::launch::async, [&] {
    sleep_for(40s);
    twins.create_marker();
  });
  const auto [stock, relayed] = twins.on_both([&](const Way& way) {
    TlsClient client(way.port);
    client.send(websocket_request(twins, way)).read_until("\r\n\r\n");
    return client.read_until("}\n");
  });
  later.get();
  CHECK(contains(stock, "marker"));
  CHECK(relayed == stock);
}

// Stock, the first is refused, and the second is open for ever.
TEST_CASE("twin: a WebSocket watch waits through an outage, and ends when it is dead" *
          doctest::timeout(200)) {
  TwoWays twins;
  twins.create_marker();
  const Way& way = twins.ways[1];
  way.proxy.refuse();
  TlsClient client(way.port);
  client.send(websocket_request(twins, way));
  sleep_for(3s);
  way.proxy.heal();
  CHECK(client.read_until("marker").starts_with("HTTP/1.1 101"));

  way.proxy.stall();
  const Time began = now();
  client.read_until();
  CHECK(now() - began < 45s);
}

TEST_CASE("twin: a quiet watch that gets no bookmarks stays" * doctest::timeout(200)) {
  const int port = reserve_port();
  const Http2Server server(
      port, [](const auto&, const auto&) { return Http2Server::Act::watch; },
      shared_api().serving_certificate());
  TwoWays twins(port);
  const auto [stock, relayed] = twins.on_both([&](const Way& way) {
    Process kubectl(
        {.command = twins.kubectl(way, {"get", "--raw", twins.watch_path() + "&allowWatchBookmarks=true"}),
         .log = twins.site.directory() + "/" + way.name + ".log"});
    eventually("the watch has begun", [&] { return kubectl.logged("{}"); });
    return within(95s, [&] { return !kubectl.running(); });
  });
  CHECK_FALSE(stock);
  CHECK_FALSE(relayed);
}

}  // namespace
}  // namespace leasekeeper::support
