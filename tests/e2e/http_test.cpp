#include <sys/socket.h>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("http: a leader and a standby answer as the manual says") {
  Pair pair;
  EVENTUALLY(pair.a.ready());
  for (const Replica* replica : {&pair.a, &pair.b}) {
    const bool leader = replica == &pair.a;
    CHECK(replica->get("/healthz").status == 200);
    CHECK(replica->get("/leader").status == (leader ? 200 : 503));
    CHECK(replica->get("/").json()["name"].text() == pair.site.holder());
    CHECK(replica->get("/elsewhere").status == 404);
    const Json status = replica->status();
    CHECK(status["lease"].text() == pair.site.name_space() + "/controller");
    CHECK(status["mode"].text() == "exclusive");
    CHECK(status["role"].text() == (leader ? "leader" : "standby"));
    CHECK(status["term"].integer() == pair.site.term());
    CHECK(status["pressure"].text() == "healthy");
    CHECK(status["controller"]["state"].text() == (leader ? "running" : "stopped"));
    CHECK(status["controller"]["pid"].integer() == (leader ? pair.first.pid() : 0));
    CHECK(status["controller"]["restarts"].integer() == 0);
    CHECK(replica->decisions(leader ? "Elected" : "Following") == 1);
    for (const auto& decision : status["decisions"].items()) CHECK(decision["reason"].text() != "");
  }
}

TEST_CASE("http: --ready-when leading keeps a standby unready") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--ready-when", "leading"}});
  EVENTUALLY(a.ready());
  const Replica b(site, "b", {.flags = {"--ready-when", "leading"}});
  THROUGHOUT(2s, b.get("/readyz").status == 503);
  a.keeper().signal(SIGTERM);
  EVENTUALLY(b.ready());
}

TEST_CASE("http: /readyz follows --ready-url and an unready controller is not restarted") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = ready_check, .orders = {"ready=fail"}});
  a.await_run(1);
  THROUGHOUT(2s, !a.ready());
  a.tell("ready=ok");
  EVENTUALLY(a.ready());
  a.tell("ready=fail");
  EVENTUALLY(!a.ready());
  THROUGHOUT(3s, a.runs().size() == 1);
}

TEST_CASE("http: port 0 picks a port and logs it") {
  ExclusiveSite site;
  Replica a(site, "a", {.start = false});
  const Process keeper({.command = {built("leasekeeper"), "run", "--lease", "controller", "--kubeconfig",
                                    a.kubeconfig(), "--listen", "127.0.0.1:0", "--share", a.share()},
                        .log = a.directory() + "/keeper.log"});
  const std::string prefix = "listening on 127.0.0.1:";
  EVENTUALLY(keeper.logged(prefix));
  const int port = std::stoi(a.log().substr(a.log().find(prefix) + prefix.size()));
  CHECK(fetch({.url = "http://" + address(port) + "/healthz"}).ok());
}

TEST_CASE("http: slow and malformed clients delay neither a renewal nor a pause") {
  Pair pair;
  const Words requests = {"", "GET /status HTTP/1.1\r\nHost:", std::string(20'000, 'x'),
                          "\x16\x03\x01\r\n\r\n", "GET / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"};
  std::vector<Fd> clients;
  for (std::size_t i = 0; i < 40; ++i) {
    const auto& request = requests[i % requests.size()];
    REQUIRE(clients.emplace_back(connect_to(pair.a.http_port())));
    ::send(clients.back().get(), request.data(), request.size(), MSG_DONTWAIT);
  }
  pair.check_same_controller_carries_on();
  CHECK(pair.a.leads());
  pair.a.proxy().stall();
  pair.b.await_run(1);
  CHECK(stopped(pair.first.pid()));
}

TEST_CASE("strangers: HTTP is read-only and shows no credential") {
  Pair pair;
  for (const std::string path : {"/", "/healthz", "/readyz", "/leader", "/status", "/metrics"}) {
    const auto url = "http://" + address(pair.a.http_port()) + path;
    for (const auto* method : {"POST", "PUT", "PATCH", "DELETE"}) {
      CHECK(fetch({.method = method, .url = url}).status == 405);
    }
    CHECK(fetch({.method = "HEAD", .url = url}).status == 200);
    CHECK_FALSE(contains(pair.a.get(path).body, pair.site.token()));
  }
  CHECK(pair.a.get(pair.a.kubeconfig()).status == 404);
  pair.check_same_controller_carries_on();
  CHECK(pair.a.runs().at(0).events.size() == 1);  // its start, and no signal
}

TEST_CASE("http: a request may arrive in pieces but its header has a limit") {
  ExclusiveSite site;
  const Replica a(site, "a");
  const auto answer_to = [&](const Words& pieces) {
    const Fd client = connect_to(a.http_port());
    for (const auto& piece : pieces) {
      ::send(client.get(), piece.data(), piece.size(), 0);
      sleep_for(20ms);
    }
    return read_all(client.get(), 4096, "the reply").substr(0, 12);
  };
  CHECK(answer_to({"GET /heal", "thz HTTP/1.1\r\n", "Host: a\r\n", "Accept: */*\r", "\n\r\n"}) ==
        "HTTP/1.1 200");
  CHECK(answer_to(Words{"GET / HTTP/1.1\r\n"} + Words(20, "Name: " + std::string(1000, 'x') + "\r\n")) ==
        "HTTP/1.1 431");
}

TEST_CASE("strangers: idle connections cannot lock the probes out or use up the descriptors") {
  ExclusiveSite site;
  Replica a(site, "a");
  std::vector<Fd> idle;
  for (int count = 0; count < 400; ++count) REQUIRE(idle.emplace_back(connect_to(a.http_port())));
  CHECK(a.get("/healthz").ok());
  CHECK(lines(must_run({"ls", "/proc/" + std::to_string(a.keeper().pid()) + "/fd"})).size() < 200);
}

}  // namespace
}  // namespace leasekeeper::support
