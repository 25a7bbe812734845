// The keeper under the controller's own load.

#include <fmt/core.h>

#include <algorithm>

#include "e2e/proxied.h"
#include "e2e/twin.h"
#include "support/http_server.h"

namespace leasekeeper::support {
namespace {

int count_lines(const std::string& log, const std::string& text) {
  return static_cast<int>(
      std::ranges::count_if(lines(log), [&](const auto& line) { return contains(line, text); }));
}

// All the account's requests queue for three seats, and each ConfigMap labelled "slow" takes one for two
// seconds: its webhook never answers.
class CrowdedLevel {
 public:
  explicit CrowdedLevel(Site& site) : api_(site.api()), name_(site.name_space()) {
    site.grant({"", "configmaps", {"create"}});
    api_.create(levels, fmt::format(R"({{"metadata":{{"name":"{}"}},"spec":{{"type":"Limited","limited":{{
        "nominalConcurrencyShares":1,"borrowingLimitPercent":0,"limitResponse":{{"type":"Queue",
        "queuing":{{"queues":128,"handSize":6,"queueLengthLimit":50}}}}}}}}}})",
                                    name_));
    api_.create(schemas, fmt::format(R"({{"metadata":{{"name":"{0}"}},"spec":{{
        "priorityLevelConfiguration":{{"name":"{0}"}},"matchingPrecedence":500,"distinguisherMethod":{{"type":"ByUser"}},
        "rules":[{{"subjects":[{{"kind":"User","user":{{"name":"{1}"}}}}],"resourceRules":[{{"verbs":["*"],
        "apiGroups":["*"],"resources":["*"],"namespaces":["*"],"clusterScope":true}}]}}]}}}})",
                                     name_, site.user()));
    api_.create(webhooks,
                fmt::format(R"({{"metadata":{{"name":"{0}"}},"webhooks":[{{"name":"slow.example.com",
        "clientConfig":{{"url":"https://127.0.0.1:{1}"}},"timeoutSeconds":2,"failurePolicy":"Ignore",
        "sideEffects":"None","admissionReviewVersions":["v1"],"objectSelector":{{"matchLabels":{{"slow":"true"}}}},
        "namespaceSelector":{{"matchLabels":{{"kubernetes.io/metadata.name":"{0}"}}}},
        "rules":[{{"operations":["CREATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["configmaps"]}}]}}]}})",
                            name_, port_));
    EVENTUALLY(bool(api_.get(std::string(schemas) + "/" + name_)["status"]["conditions"]));
  }

  ~CrowdedLevel() {
    for (const auto* kind : {webhooks, schemas, levels})
      fetch(api_.request("DELETE", std::string(kind) + "/" + name_));
  }

 private:
  static constexpr auto levels = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations";
  static constexpr auto schemas = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas";
  static constexpr auto webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

  const Api& api_;
  std::string name_;
  int port_ = reserve_port();
  HttpServer webhook_{port_, [](const std::string&, const HttpServer::Send&) {}};
};

const Words busy_writers{"--writers=28", "--writer-gap=700ms"};

TEST_CASE(
    "load: a controller whose writes fill its priority level is braked, and neither exits nor is paused") {
  WidgetSite site({.timings = default_timings}, false), stock_site({.timings = default_timings}, false);
  const CrowdedLevel level(site), stock_level(stock_site);
  StockOperator stock(stock_site, "stock", busy_writers);
  const Replica a(site, "a", proxied(widget_operator(site, busy_writers)));
  eventually(
      "the stock operator exits", [&] { return !stock.process().running(); }, 90s);
  eventually(
      "50 writes are made", [&] { return count_lines(a.controller_log(), "a write is made") >= 50; }, 90s);

  CHECK(contains(a.log(), "Braking: a renewal of the Lease waits in the priority level"));
  CHECK(a.metric("leasekeeper_pauses_total") == 0);
  CHECK(a.metric("leasekeeper_restarts_total") == 0);
  CHECK_FALSE(contains(a.controller_log(), "may or may not have been made"));
}

TEST_CASE("load: an observer only says that it would brake") {
  WidgetSite site({.timings = default_timings}, false);
  const CrowdedLevel level(site);
  const Replica a(site, "a", proxied(widget_operator(site, busy_writers), Form::wrapper, {"--observe-only"}));
  EVENTUALLY(contains(a.log(), "would have held new requests back"));
  CHECK_FALSE(contains(a.log(), "Braking"));
}

TEST_CASE("load: forty kept Leases share a few connections, also through a stall") {
  WidgetSite site({.timings = default_timings});
  site.grant(lease_right({"get", "watch", "create", "update"}));
  Replica a(site, "a", proxied(widget_operator(site, {"--shards=39"})));
  const auto all_are_kept = [&] {
    return std::ranges::count_if(a.status()["leases"].items(), [](const Json& lease) {
             return lease["state"].text() == "kept" && lease["held"].boolean() == true;
           }) == 40;
  };
  EVENTUALLY(all_are_kept());
  site.await_renewals(2);
  EVENTUALLY(a.proxy().connections_open() <= 8);

  const int before = a.proxy().connections_accepted();
  a.proxy().stall();
  EVENTUALLY(a.state() == "paused");
  sleep_for(10s);
  CHECK(a.proxy().connections_accepted() - before < 20);
  a.proxy().heal();
  a.await_work();
  CHECK(all_are_kept());
  CHECK(site.record().runs().size() == 1);
}

}  // namespace
}  // namespace leasekeeper::support
