// The Kubernetes client by itself, against the real API server.
#include "e2e/e2e.h"
#include "kube/leases.h"
#include "kube/pods.h"

namespace leasekeeper::support {
namespace {

struct Client {
  // The reply lands in `last`.
  auto keep() {
    return [this](LeaseReply reply) {
      last = std::move(reply);
      loop.stop();
    };
  }

  const LeaseReply& finish(const kube::CallHandle& /*call*/) {
    loop.run();
    return last;
  }

  const LeaseReply& read(bool fresh = false) { return finish(lease.read({patience, fresh}, keep())); }
  const LeaseReply& write(const LeaseWrite& write) { return finish(lease.write(write, {patience}, keep())); }

  Site site{shared_api()};
  Proxy proxy{site.api().port()};
  Loop loop;
  kube::ApiClient api{
      loop,
      {.server = proxy.url(), .tls = {contents(site.api().ca_file())}, .token = site.api().admin_token()}};
  kube::LeaseClient lease{api, site.name_space(), site.lease_name()};
  LeaseReply last;
};

TEST_CASE_FIXTURE(Client, "client: writes are compare-and-swaps on one connection") {
  CHECK(read().outcome == Outcome::not_found);
  const auto first = write({.holder = "a", .duration = 15s}).record;
  REQUIRE(first);
  CHECK(write({.holder = "b"}).outcome == Outcome::conflict);
  const auto second = write({.base = first, .holder = "b"}).record;
  REQUIRE(second);
  CHECK(write({.base = first, .holder = "c"}).outcome == Outcome::conflict);
  site.api().remove(site.lease_path());
  CHECK(write({.base = second, .holder = "b"}).outcome == Outcome::conflict);
  CHECK(proxy.connections_accepted() == 1);

  kube::LeaseClient elsewhere(api, "absent", "l");
  CHECK(contains(finish(elsewhere.write({}, {patience}, keep())).error, "there is no namespace \"absent\""));
}

TEST_CASE_FIXTURE(Client, "client: a watch reports changes and ends as agreed") {
  const auto first = write({.holder = "a"}).record.value();
  write({.base = first, .holder = "b"});
  site.api().remove(site.lease_path());
  std::string seen;
  finish(lease.watch(first.version, {5s},
                     {[&](const LeaseRecord& record) { seen += record.holder; },
                      [&](const LeaseRecord& /*record*/) { seen += " deleted"; }, keep()}));
  CHECK(seen == "b deleted");
  CHECK(last.outcome == Outcome::ok);
}

TEST_CASE_FIXTURE(Client, "client: after a fresh connection no call lands on one that died") {
  const auto read_side_by_side = [&] {
    std::vector<kube::CallHandle> handles(3);
    int answers = 0;
    for (auto& handle : handles) {
      handle = lease.read({patience}, [&](const LeaseReply& reply) {
        CHECK(reply.outcome == Outcome::not_found);
        if (++answers == 3) loop.stop();
      });
    }
    loop.run();
  };
  read_side_by_side();
  REQUIRE(proxy.silence_open_connections() == 3);
  CHECK(read(true).outcome == Outcome::not_found);
  read_side_by_side();
}

TEST_CASE_FIXTURE(Client, "client: a late call that is answered keeps its connection") {
  read();
  const auto late = lease.read({patience}, keep());
  (void)lease.read({patience, true}, keep());  // the race, dropped before it connects
  finish(late);
  read();
  CHECK(proxy.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(Client,
                  "client: the API server takes Events with the longest names, labels and evictions") {
  const auto send = [&](kube::ApiRequest request) {
    request.options.timeout = patience;
    kube::ApiReply result;
    finish(api.send(std::move(request), [&](kube::ApiReply reply) {
      result = std::move(reply);
      loop.stop();
    }));
    CHECK_MESSAGE(result.error.empty(), result.error);
    return Json::parse(result.body);
  };
  const auto& here = site.name_space();
  const auto name = std::string(54, 'a') + "." + std::string(198, 'b');
  send(kube::event_request(
      {.lease_namespace = here, .lease_name = name, .reason = "Elected", .message = std::string(5000, '"')}));
  send(kube::event_request({here, "web-0", "", here, "other", "web-0_1", "Stuck", "why", true}));
  CHECK(send(kube::event_list_request(here, here, name))["items"].items().size() == 1);

  site.create_pod("web-0");
  CHECK(send(kube::label_request(here, "web-0", "leader"))["metadata"]["labels"]["leasekeeper.io/role"]
            .text() == "leader");
  send(kube::eviction_request(here, "web-0"));
  EVENTUALLY(!site.api().get(site.path("pods") + "/web-0"));
}

}  // namespace
}  // namespace leasekeeper::support
