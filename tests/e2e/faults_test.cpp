// The seven faults, at a quarter of their length. Each hits both replicas.
#include "support/faults.h"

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
  // The standby's one write would cost a round trip of its own, which the simulation covers.
  for (auto& pair : pairs) {
    EVENTUALLY(!pair.site.lease()["metadata"]["annotations"]["leasekeeper.io/next"].text().empty());
    pair.site.await_renewals(1);
  }
  for (auto& pair : pairs) pair.a.proxy().delay_replies(875ms);
  for (auto& pair : pairs) EVENTUALLY(pair.a.decisions("Stretched") > 0);
  for (auto& pair : pairs) CHECK(pair.a.decisions("Paused") == 0);
}

}  // namespace
}  // namespace leasekeeper::support
