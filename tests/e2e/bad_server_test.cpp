// An API server that is absent, refuses or talks nonsense is logged and retried.
#include <atomic>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("bad server: it is down at the start") {
  ExclusiveSite site;
  Replica a(site, "a", {.start = false});
  a.proxy().refuse();
  a.start_keeper();
  EVENTUALLY(a.pressure() == "unreachable");
  EVENTUALLY(contains(a.log(), std::to_string(a.proxy().port())));
  CHECK(a.get("/healthz").ok());
  CHECK(a.runs().empty());
  a.proxy().heal();
  a.await_run(1);
}

TEST_CASE("bad server: a 401 is logged without the token and retried") {
  ExclusiveSite site;
  Replica a(site, "a", {.start = false});
  site.api().write_kubeconfig(a.kubeconfig(), a.proxy().url(), "not-a-real-token", site.name_space());
  a.start_keeper();
  EVENTUALLY(contains(a.log(), "(401)"));
  EVENTUALLY(a.metric("leasekeeper_api_errors_total") >= 3);
  CHECK_FALSE(contains(a.log() + a.status().dump(), "not-a-real-token"));
  CHECK(a.runs().empty());
}

TEST_CASE("bad server: each 403 names the missing verb and is retried") {
  ExclusiveSite site({.rights = std::vector<Right>{}});
  const Replica a(site, "a");
  for (const std::string verb : {"get", "create", "update"}) {
    EVENTUALLY(contains(a.log(), "not allowed to " + verb + " leases"));
    site.grant(lease_right({verb}));
  }
  site.await_renewals(2);
  a.await_work();
}

TEST_CASE("bad server: losing the right to renew pauses the controller until it is back") {
  ExclusiveSite site;
  const Replica a(site, "a");
  const Run first = a.await_run(1);
  site.revoke_all();
  EVENTUALLY(stopped(first.pid()));
  site.grant(lease_right({"get", "update"}));
  a.await_work();
  CHECK(a.runs().size() == 1);
}

void check_survives(const HttpServer::Handler& handler, int requests) {
  ExclusiveSite site;
  std::atomic<int> asked = 0;
  const int port = reserve_port();
  const auto count_and_answer = [&](const std::string& head, const HttpServer::Send& send) {
    if (contains(head, "/leases")) ++asked;
    handler(head, send);
  };
  const HttpServer server(port, count_and_answer, site.api().serving_certificate());
  Replica a(site, "a", {.start = false});
  site.api().write_kubeconfig(a.kubeconfig(), "https://" + address(port), site.token(), site.name_space());
  a.start_keeper();
  EVENTUALLY(asked >= requests);
  CHECK(a.get("/healthz").ok());
  CHECK(a.metric("leasekeeper_api_errors_total") > 0);
  CHECK(a.runs().empty());
  CHECK(peak_memory_kib(a.keeper().pid()) < 80'000);
}

TEST_CASE("bad server: malformed replies grant nothing") {
  const Words replies = {
      http_reply(200, ""),
      http_reply(200, "{}"),
      http_reply(200, "<html>a captive portal</html>"),
      http_reply(200, R"({"kind":"Lease","metadata":{"uid":7,"resourceVersion":[]},"spec":"x"})"),
      http_reply(200, std::string(100'000, '[')),
      http_reply(500, "\xff\xfe\x1b[2J\n"),
      http_reply(302, ""),
      "this is not HTTP\r\n\r\n",
      http_head(200, 1000) + R"({"kind":"Lea)",
  };
  std::atomic<std::size_t> next = 0;
  const auto answer = [&](const std::string& head, const HttpServer::Send& send) {
    send(contains(head, "/leases") ? replies[next++ % replies.size()] : http_reply(200, "{}"));
  };
  check_survives(answer, static_cast<int>(replies.size()) + 1);
}

TEST_CASE("bad server: an oversized reply costs bounded memory") {
  const auto answer = [](const std::string&, const HttpServer::Send& send) {
    const std::string block(1 << 20, ' ');
    bool open = send("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
    for (int megabytes = 0; open && megabytes < 200; ++megabytes) open = send(block);
  };
  check_survives(answer, 3);
}

TEST_CASE("bad server: Retry-After is obeyed") {
  ExclusiveSite site;
  std::atomic<int> asked = 0;
  const int port = reserve_port();
  const auto refuse = [&](const std::string& head, const HttpServer::Send& send) {
    if (contains(head, "/leases")) ++asked;
    send("HTTP/1.1 429 \r\nRetry-After: 3\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  };
  const HttpServer server(port, refuse, site.api().serving_certificate());
  Replica a(site, "a", {.start = false});
  site.api().write_kubeconfig(a.kubeconfig(), "https://" + address(port), site.token(), site.name_space());
  const Time start = now();
  a.start_keeper();
  EVENTUALLY(asked >= 4);
  CHECK(now() - start >= 6s);  // One of the calls may have raced a slow first one.
  CHECK(a.pressure() == "throttled");
}

}  // namespace
}  // namespace leasekeeper::support
