// The seven faults, at a quarter of their length. Each hits both replicas.
#include "support/faults.h"

#include <fmt/core.h>

#include <atomic>
#include <list>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

void check_comes_through(std::size_t number) {
  const Fault& fault = api_faults().at(number);
  INFO(fault.name);
  Pair pair({.flags = {"--slow-latency", "250ms", "--probe-interval", "2500ms"}});
  pair.site.await_renewals(2);
  fault.inflict(pair.site, {&pair.b.proxy(), &pair.a.proxy()}, [&] {
    if (contains(fault.name, "late")) CHECK(pair.a.state() == "running");
  });
  pair.check_same_controller_carries_on();
  CHECK(pair.a.metric("leasekeeper_pauses_total") <= fault.pauses_allowed);
  CHECK(pair.a.runs().at(0).count("SIGCONT") <= fault.pauses_allowed);
}

TEST_CASE("fault: all traffic stalls for 5 s") { check_comes_through(0); }
TEST_CASE("fault: all traffic stalls for 20 s") { check_comes_through(1); }
TEST_CASE("fault: connections are refused for 30 s") { check_comes_through(2); }
TEST_CASE("fault: replies are 3.5 s late for 40 s") { check_comes_through(3); }
TEST_CASE("fault: replies are 6 s late for 40 s") { check_comes_through(4); }
TEST_CASE("fault: a write commits and its connection goes silent") { check_comes_through(5); }
TEST_CASE("fault: open connections die silently") { check_comes_through(6); }

// A renewal that needs a new connection takes two round trips, and then there is no time for the next.
TEST_CASE("fault: late replies cause no pause wherever they begin between two probes") {
  std::list<Pair> pairs;
  for (int count = 0; count < 5; ++count) {
    pairs.emplace_back(ReplicaOptions{.flags = {"--slow-latency", "250ms", "--probe-interval", "2300ms"}});
    sleep_for(300ms);
  }
  for (auto& pair : pairs) pair.a.proxy().delay_replies(875ms);
  for (auto& pair : pairs) EVENTUALLY(pair.a.decisions("Stretched") > 0);
  for (auto& pair : pairs) CHECK(pair.a.decisions("Paused") == 0);
}

TEST_CASE("fault: a standby never writes to a Lease that another replica of its revision holds") {
  Pair pair;
  pair.site.await_renewals(20);
  CHECK(pair.b.metric("leasekeeper_api_request_duration_seconds_count", "write") == 0);
}

// A load balancer sends the holder's connections to a backend that answers everything with `status`.
void check_leaves_sick_backend(int status) {
  Pair pair;
  const int port = reserve_port();
  std::atomic<bool> asked_to_renew = false;
  const auto refuse = [&](const std::string& head, const HttpServer::Send& send) {
    if (contains(head, "PUT /")) asked_to_renew = true;
    send(fmt::format("HTTP/1.1 {} \r\nContent-Length: 0\r\n\r\n", status));
  };
  const HttpServer sick(port, refuse, pair.site.api().serving_certificate());
  pair.site.await_renewals(1);
  pair.a.proxy().route_to(port);
  pair.a.proxy().refuse();
  pair.a.proxy().heal();
  EVENTUALLY(asked_to_renew);
  pair.a.proxy().route_to(pair.site.api().port());
  pair.check_same_controller_carries_on();
  CHECK(pair.a.decisions("Paused") == 0);
  EVENTUALLY(pair.a.pressure() == "healthy");
}

TEST_CASE("fault: a sick backend answers 429 on a kept-alive connection") { check_leaves_sick_backend(429); }
TEST_CASE("fault: a sick backend answers 401 on a kept-alive connection") { check_leaves_sick_backend(401); }
TEST_CASE("fault: a sick backend answers 403 on a kept-alive connection") { check_leaves_sick_backend(403); }

TEST_CASE("fault: a server that refuses every call gets few new connections") {
  ExclusiveSite site;
  Replica a(site, "a");
  a.await_run(1);
  site.revoke_all();
  const int before = a.proxy().connections_accepted();
  EVENTUALLY(a.metric("leasekeeper_api_errors_total") >= 40);
  CHECK(a.proxy().connections_accepted() - before <= 12);
}

}  // namespace
}  // namespace leasekeeper::support
