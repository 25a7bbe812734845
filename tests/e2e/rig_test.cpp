// The other cases are only as good as these tools.
#include "e2e/e2e.h"
#include "support/client_go.h"
#include "support/faults.h"
#include "support/throttle.h"

namespace leasekeeper::support {
namespace {

Launch bare_controller(Site& site, const std::string& name, const Words& orders = {}) {
  return {.command = test_controller(site, orders),
          .log = site.directory() + "/" + name + ".log",
          .environment = {{"POD_NAME", name}}};
}

TEST_CASE("rig: the record shows a controller that wakes after its successor started") {
  Site site(shared_api());
  Process first(bare_controller(site, "a"));
  EVENTUALLY(site.record().runs().size() == 1);
  first.signal(SIGSTOP);
  EVENTUALLY(stopped(first.pid()));
  const Process second(bare_controller(site, "b"));
  EVENTUALLY(site.record().runs().size() == 2);
  CHECK(site.record().overlaps() == "");
  first.signal(SIGCONT);
  EVENTUALLY(contains(site.record().overlaps(), "of a "));
}

TEST_CASE("rig: the record shows a worker that outlives its controller") {
  Site site(shared_api());
  CHECK(Process(bare_controller(site, "a", {"fork=daemon", "exit=3"})).wait() == 3);
  const Process second(bare_controller(site, "b"));
  EVENTUALLY(contains(site.record().overlaps(), "of a "));
}

TEST_CASE("rig: the proxy's faults reach a client") {
  const Api& api = shared_api();
  Proxy proxy(api.port(), Loopback::v6);
  const auto answers = [&](Duration timeout) {
    return fetch({.url = proxy.url() + "/version", .ca_file = api.ca_file(), .timeout = timeout}).ok();
  };
  REQUIRE(answers(patience));
  CHECK(proxy.silence_open_connections() == 1);
  CHECK_FALSE(answers(500ms));
  CHECK(answers(patience));
  proxy.delay_replies(1s);
  CHECK_FALSE(answers(900ms));
  CHECK(answers(patience));
  for (const auto fault : {&Proxy::stall, &Proxy::refuse}) {
    proxy.heal();
    CHECK(answers(patience));
    (proxy.*fault)();
    CHECK_FALSE(answers(500ms));
  }
}

TEST_CASE("rig: a throttle rejects only what it is meant to") {
  const Site site(shared_api());
  const auto read_lease = [&] {
    return fetch(site.api().request("GET", site.lease_path(), "", site.token())).status;
  };
  {
    const Throttle throttle(site, Throttle::Scope::everything);
    CHECK(read_lease() == 429);
  }
  EVENTUALLY(read_lease() == 404);
  const Throttle throttle(site, Throttle::Scope::all_but_leases);
  CHECK(read_lease() == 404);
}

TEST_CASE("rig: client-go loses its Lease when the reply to a write is swallowed") {
  const Site site(shared_api());
  ClientGoCandidate candidate(site, "client-go");
  EVENTUALLY(candidate.has_led());
  swallow_reply_to_write(site, {&candidate.proxy()});
  EVENTUALLY(candidate.has_lost());
}

}  // namespace
}  // namespace leasekeeper::support
