// The healthy programs that come closest to those on which the keeper acts.
#include <fmt/core.h>

#include "e2e/twin.h"

namespace leasekeeper::support {
namespace {

const Words quick_findings{"--stuck-after=2s"};

TEST_CASE("twin: a gateway whose Lease 0.3.0 has marked as exits-on-loss is never frozen") {
  play_twins(quarter_timings, [](Twin& twin) {
    twin.site.api().create(twin.site.leases_path(), R"({"metadata":{"name":"controller",
        "annotations":{"leasekeeper.io/exits-on-loss":"2026-12-01T00:00:00.000000Z"}},"spec":{}})");
    twin.add("a", widget_operator(twin.site, {"--bare", "--survives-loss"}));
    twin.await_work();
    twin.site.await_renewals(4);
    twin.outage(past_expiry);
    twin.await_work();
  });
}

TEST_CASE("proof: a mark holds for one program, and a person can take it off") {
  Site site(shared_api());
  const auto mark = [&] {
    return site.lease()["metadata"]["annotations"]["leasekeeper.io/exits-on-loss"].text();
  };
  Replica a(site, "a", proxied(widget_operator(site, {"--bare"})));
  site.await_renewals(3);
  a.proxy().refuse();
  EVENTUALLY(a.decisions("Exited") == 1);
  a.proxy().heal();
  EVENTUALLY(!mark().empty() && a.decisions("Keeping") == 1);

  const pid_t pid = a.await_controller();
  site.api().patch(site.lease_path(),
                   R"({"metadata":{"annotations":{"leasekeeper.io/exits-on-loss":null}}})");
  EVENTUALLY(a.status()["leases"].items().at(0)["reason"].text() == "no-exit-seen");
  site.await_renewals(8);
  CHECK(mark().empty());
  CHECK(a.controller_pid() == pid);

  site.api().patch(site.lease_path(),
                   R"({"metadata":{"annotations":{"leasekeeper.io/exits-on-loss":"2026 0badc0de"}}})");
  site.await_renewals(4);
  CHECK(a.status()["leases"].items().at(0)["state"].text() == "watched");
}

TEST_CASE("twin: a manager that is rebuilt with no release leads again in the same process") {
  const auto twins = play_twins(quarter_timings, [](Twin& twin) {
    twin.site.grant({"", "configmaps", {"list", "watch"}});
    const auto& pod = twin.add("a", widget_operator(twin.site, {"--stand-in=rebuilder"}));
    const auto holder = [&] {
      return twin.site.api().get(twin.site.leases_path() + "/rebuilt")["spec"]["holderIdentity"].text();
    };
    for (const auto* name : {"a_", "ax_", "axx_"}) {
      EVENTUALLY(holder().starts_with(name));
      ::kill(pod.pid(), SIGUSR1);
    }
  });
  CHECK(twins.kept.lost_processes == 0);
}

TEST_CASE("twin: a client that is busy with one event, or has leaked a watch, carries on") {
  constexpr auto busy = R"(
import sys, time
from kubernetes import client, config, watch
config.load_kube_config()
api, seen = client.CoreV1Api(), set()
version = api.list_namespaced_config_map(sys.argv[1]).metadata.resource_version
print("it has listed", flush=True)
while len(seen) < 6:
    for event in watch.Watch().stream(api.list_namespaced_config_map, sys.argv[1], resource_version=version,
                                      allow_watch_bookmarks=True, timeout_seconds=600):
        time.sleep(0 if seen else 15)
        seen.add(event["object"].metadata.name)
        if len(seen) == 6:
            break
print("it has finished", flush=True)
time.sleep(600)
)";
  const auto twins = play_twins(quarter_timings, [&](Twin& twin) {
    const auto& site = twin.site;
    twin.site.grant({"", "configmaps", {"list", "watch"}});
    const auto map = fmt::format(R"({{"metadata":{{"generateName":"big-"}},"data":{{"a":"{}"}}}})",
                                 std::string(900 << 10, 'x'));
    const auto& worker =
        twin.add("busy", {"/usr/bin/python3", "-c", busy, site.name_space()}, quick_findings);
    const auto& leaky = twin.add("leaky", widget_operator(twin.site, {"--stand-in=leaky"}), quick_findings);
    EVENTUALLY(contains(worker.log(), "it has listed"));
    for (int count = 0; count < 6; ++count) site.api().create(site.path("configmaps"), map);
    EVENTUALLY(contains(worker.log(), "it has finished"));
    site.api().remove(site.path("configmaps"));
    for (const auto* pod : {&worker, &leaky})
      MUST_HOLD(!twin.has_keeper ||
                (pod->keeper().decisions("WatchEnded") > 0 && pod->keeper().decisions("Stuck") == 0));
  });
  CHECK(twins.kept.lost_processes == 0);
}

TEST_CASE(
    "proof: a process that holds a second Lease under another token is not resumed once that has expired") {
  Site site(shared_api());
  Replica a(site, "a", proxied(widget_operator(site, {"--bare"}), Form::wrapper, {"--on-deadline=pause"}));
  EVENTUALLY(a.decisions("Keeping") == 1);
  const pid_t pid = a.await_controller();
  REQUIRE(
      fetch(
          RelayAccess(a.relay_kubeconfig_path())
              .request(
                  "POST", site.leases_path(),
                  R"({"metadata":{"name":"second"},"spec":{"holderIdentity":"a","leaseDurationSeconds":6}})",
                  site.api().admin_token()))
          .ok());
  a.proxy().refuse();
  sleep_for(6s);
  a.proxy().heal();
  a.await_run(2);
  CHECK_FALSE(alive(pid));
  CHECK_SAFETY(a.decisions("Resumed") == 0);
}

TEST_CASE("proof: a paused leader that is the only backend of a webhook on Leases is soon replaced") {
  Site site(shared_api());
  Replica a(site, "a", proxied(widget_operator(site, {"--bare"}), Form::wrapper, {"--on-deadline=pause"}));
  EVENTUALLY(a.decisions("Keeping") == 1);
  const pid_t first = a.await_controller();
  // With no backend that answers, a write waits for 10 s and is then let through, too late to give a permit.
  std::atomic<int> calls = 0;
  const int port = reserve_port();
  const HttpServer webhook(
      port,
      [&](const auto&, const HttpServer::Send& send) {
        ++calls;
        if (!stopped(first)) send("HTTP/1.1 500 \r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
      },
      shared_api().serving_certificate());
  const std::string webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  site.api().create(
      webhooks,
      fmt::format(R"({{"metadata":{{"name":"{0}"}},"webhooks":[{{"name":"leases.example.com",
      "clientConfig":{{"url":"https://{1}","caBundle":"{2}"}},"failurePolicy":"Ignore",
      "namespaceSelector":{{"matchLabels":{{"kubernetes.io/metadata.name":"{0}"}}}},
      "rules":[{{"apiGroups":["coordination.k8s.io"],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["leases"]}}],
      "sideEffects":"None","admissionReviewVersions":["v1"]}}]}})",
                  site.name_space(), address(port), must_run({"base64", "--wrap=0", site.api().ca_file()})));
  EVENTUALLY(calls > 0);

  a.proxy().refuse();
  EVENTUALLY(stopped(first));
  sleep_for(site.timings().renew_deadline);  // so that a renewal whose reply was lost gives no permit
  a.proxy().heal();
  a.await_run(2);
  CHECK(lines_logged(a, "do not get through admission") == 1);
  site.api().remove(webhooks + "/" + site.name_space());
}

}  // namespace
}  // namespace leasekeeper::support
