// Checks of the controller agree with the kubelet's.
#include <fmt/core.h>

#include <map>

#include "e2e/proxied.h"

namespace leasekeeper::support {
namespace {

void answer(const std::string& head, const HttpServer::Send& send) {
  const auto redirect = [&](const std::string& to) {
    send("HTTP/1.1 302 \r\nConnection: close\r\nContent-Length: 0\r\nLocation: " + to + "\r\n\r\n");
  };
  const auto path = head.substr(4, head.find(' ', 4) - 4);
  if (path == "/ok") send(http_reply(200, "ok"));
  if (path == "/fails") send(http_reply(500, "no"));
  if (path == "/header") send(http_reply(contains(head, "X-Key: 1") ? 200 : 403, ""));
  if (path.starts_with("/to/")) redirect(path.substr(3));
  if (path == "/loop") redirect("/loop");
  if (path == "/elsewhere") redirect("http://localhost:1/");  // which is another host, and is not asked
  if (path == "/stalls") send(http_head(200, 100) + "part");
  if (path == "/long") send(http_head(200, 1 << 30) + std::string(20'000, 'x'));
  if (path == "/slow") {
    sleep_for(1500ms);
    send(http_reply(200, "ok"));
  }
  if (path == "/huge") {
    const std::string block = std::string((1 << 20) - 1, '#') + "\n";
    send(http_head(200, 257 * block.size()));
    for (int count = 0; count < 257 && send(block);) ++count;
  }
}

struct Probed {
  std::string url(const std::string& path) const { return "http://" + address(port) + path; }

  int port = reserve_port();
  HttpServer server{port, answer};
  Site site{shared_api()};
};

TEST_CASE_FIXTURE(Probed, "probes: redirects, bodies and timeouts count as they do for the kubelet") {
  const std::map<std::string, bool> passes{{"/to/ok", true},     {"/elsewhere", true}, {"/long", true},
                                           {"/to/fails", false}, {"/loop", false},     {"/stalls", false},
                                           {"/slow", false}};
  int count = 0;
  for (const auto& one : passes) {
    CAPTURE(one.first);
    const Replica a(site, fmt::format("r{}", ++count),
                    {.flags = always_on + quick_probes +
                              Words{"--health-url", url(one.first), "--health-timeout=1s",
                                    "--health-failures=1", "--start-timeout=1s"}});
    EVENTUALLY(a.ready() || a.decisions("Stuck") > 0);
    CHECK(a.ready() == one.second);
  }
  const Replica patient(
      site, "patient",
      {.flags = always_on + quick_probes + Words{"--ready-url", url("/slow"), "--ready-timeout=20s"}});
  EVENTUALLY(patient.ready());
}

TEST_CASE("probes: a probe's own threshold decides") {
  Site site(shared_api());
  const Replica a(site, "a",
                  {.flags = {"--health-url", controller_url + "/healthz", "--health-period=100ms",
                             "--health-failures=7"}});
  EVENTUALLY(a.leads() && a.ready());
  a.tell("health=fail");
  EVENTUALLY(contains(a.log(), "failed 7 times in a row"));
}

TEST_CASE("probes: a controller that listens only on the pod's IP is asked there") {
  const int inner = reserve_port();
  const HttpServer server(inner, answer);
  Proxy on_pod_ip(inner, Loopback::v6);
  Site site(shared_api());
  const Replica a(
      site, "a",
      {.flags = always_on + Words{"--ready-url", fmt::format("http://127.0.0.1:{}/ok", on_pod_ip.port())},
       .environment = {{"POD_IP", "::1"}}});
  EVENTUALLY(a.ready());
}

TEST_CASE("probes: a startup probe must pass once, and is then left alone") {
  Site site(shared_api());
  const Words flags =
      quick_probes + Words{"--startup-url", controller_url + "/healthz", "--start-timeout=2s"};
  const Replica never_starts(site, "a", {.flags = always_on + flags, .orders = {"health=fail"}});
  const Replica starts(site, "b", {.flags = always_on + flags});
  EVENTUALLY(starts.ready());
  starts.tell("health=fail");
  never_starts.await_run(3);
  CHECK(starts.runs().size() == 1);
}

TEST_CASE_FIXTURE(Probed, "probes: a metrics page that lacks the metric, or is over the limit, is reported") {
  const Replica a(site, "a", {.flags = always_on + quick_probes + Words{"--metrics-url", url("/ok")}});
  // The interval is the timeout too, and a busy machine needs seconds to carry that page.
  const Replica b(site, "b", {.flags = always_on + Words{"--metrics-url", url("/huge")}});
  EVENTUALLY(contains(a.log(), "has no workqueue_longest_running_processor_seconds"));
  EVENTUALLY(contains(b.log(), "over the limit of 256 MiB"));
}

TEST_CASE_FIXTURE(Probed, "probes: /livez and an exec probe ask the controller unless it is paused") {
  Replica a(site, "a", {.flags = {"--liveness-url", url("/header")}});
  a.await_run(1);
  const auto keeper = "http://" + address(a.http_port());
  const auto exec_probe = [&] {
    return run({built("leasekeeper"), "probe", "--url", keeper + "/paused", "--", "sh", "-c", "exit 3"})
        .status;
  };
  CHECK(fetch({.url = keeper + "/livez", .headers = {"X-Key: 1"}}).ok());
  CHECK(a.get("/livez").status == 503);
  CHECK(exec_probe() == 3);

  a.proxy().refuse();
  EVENTUALLY(a.state() == "paused");
  CHECK(a.get("/livez").ok());
  EVENTUALLY(exec_probe() == 0);
}

TEST_CASE(
    "probes: an attached replica leaves service to drain, and keeps its turn until the kubelet can know") {
  Site site(shared_api());
  Replica a(site, "a", {.form = Form::attach, .flags = {"--drain-time=2s", "--min-ready-time=3s"}});
  a.await_run(1);
  EVENTUALLY(a.leads() && a.get("/in-service").ok());
  site.await_renewals(1);
  const Process restart({.command = command(site, {"restart", "--lease", site.lease_name()}),
                         .log = site.directory() + "/restart"});
  EVENTUALLY(a.get("/in-service").status == 503 && a.container().running());
  a.container().wait();
  const Time started = now();
  a.start_container();
  EVENTUALLY(site.api().get(site.lease_path() + "-restart")["spec"]["holderIdentity"].text().empty());
  CHECK(now() - started >= 3s);
}

}  // namespace
}  // namespace leasekeeper::support
