// Proxy mode: who leads, and what is reported.
#include <fmt/core.h>

#include <future>
#include <set>

#include "e2e/proxied.h"
#include "kube/base64.h"
#include "support/http2.h"

namespace leasekeeper::support {
namespace {

// A Lease that was left to expire would outlast the tests' patience.
const SiteOptions long_lease{.timings = {120s, 10s, 500ms}};

// Who wrote the Widget's status, in the order that the API server stored the writes, from this version on.
Words writers_since(const Site& site, const std::string& version) {
  Words writers;
  auto watch =
      site.api().request("GET", widgets_path(site) + "?watch=1&timeoutSeconds=1&resourceVersion=" + version);
  watch.on_each_line = [&](std::string_view line) {
    const auto by = Json::parse(line)["object"]["status"]["by"].text();
    if (writers.empty() || writers.back() != by) writers.push_back(by);
  };
  fetch(watch);
  return writers;
}

TEST_BOTH_FORMS("proxy: a leader that was cut off is killed unwoken and none of its writes comes late") {
  ProxiedPair pair(form);
  const auto latest_version = [&] {
    return pair.site.api().get(widgets_path(pair.site) + "/busy")["metadata"]["resourceVersion"].text();
  };
  const auto version = latest_version();
  EVENTUALLY(latest_version() != version);  // The history that is checked begins with a write of the leader.
  pair.site.await_renewals(1);
  pair.a.proxy().silence_open_connections();
  pair.a.proxy().refuse();
  const Run second = pair.b.await_run(1);
  CHECK_SAFETY(stopped(pair.first.pid()) || !alive(pair.first.pid()));
  CHECK(stopped(pair.first.pid()));
  pair.a.proxy().heal();
  EVENTUALLY(!alive(pair.first.pid()));
  EVENTUALLY(pair.a.state() == "running" && pair.a.controller_pid() != pair.first.pid());
  pair.b.await_work();

  CHECK_SAFETY(pair.a.runs().size() == 1);
  CHECK_SAFETY(pair.a.runs().at(0).last < second.start.time);
  CHECK_SAFETY(writers_since(pair.site, version) ==
               Words{fmt::format("a/{}", pair.first.pid()), fmt::format("b/{}", second.pid())});
}

TEST_BOTH_FORMS("proxy: an operator that never releases is released for when it stops and when it crashes") {
  ProxiedPair pair(form, {}, long_lease);
  const auto identity = pair.site.holder();
  CHECK(pair.a.identity() == identity);
  CHECK(pair.site.lease()["metadata"]["labels"]["app"].text() == "widgets");
  CHECK(pair.site.lease()["spec"]["leaseDurationSeconds"].integer() == 120);

  pair.a.outermost().signal(SIGTERM);
  const Run second = pair.b.await_run(1);
  ::kill(second.pid(), SIGKILL);
  CHECK(pair.b.await_run(2).pid() != second.pid());
  CHECK(pair.site.term() == 2);
}

TEST_CASE(
    "proxy: with no permission to watch, a standby takes over as soon as its controller finds the Lease "
    "free") {
  // The keeper's own poll would come after 80 s.
  ProxiedPair pair(Form::wrapper, {}, {.timings = {600s, 2s, 500ms}, .rights = least_rights().rights});
  pair.a.keeper().signal(SIGTERM);
  pair.b.await_run(1);
}

void leave_a_write_in_flight(Replica& leader) {
  leader.proxy().hold_replies();
  eventually("the controller waits for a reply", [&] {
    const Time last = leader.runs().at(0).last;
    return !within(1s, [&] { return leader.runs().at(0).last != last; });
  });
}

TEST_CASE("proxy: the release waits for the answer to a write that the dead controller left in flight") {
  ProxiedPair pair(Form::wrapper, {}, long_lease);
  leave_a_write_in_flight(pair.a);
  ::kill(pair.first.pid(), SIGKILL);
  CHECK_SAFETY(!within(2s, [&] { return pair.site.term() != 0 || pair.site.holder().empty(); }));
  pair.a.proxy().heal();
  EVENTUALLY(pair.site.record().runs().size() == 2);
}

TEST_BOTH_FORMS("proxy: a dead leader's connections are closed, and none that was made since") {
  ProxiedPair pair(form, {}, long_lease);
  const RelayAccess relay(pair.a.relay_kubeconfig_path());
  Http2Client earlier(relay.port, relay.token);
  REQUIRE(earlier.fetch("GET", "/version").status == 200);
  leave_a_write_in_flight(pair.a);
  ::kill(pair.first.pid(), SIGKILL);
  EVENTUALLY(pair.a.await_controller() != pair.first.pid());

  Http2Client later(relay.port, relay.token);
  pair.a.proxy().heal();
  EVENTUALLY(pair.site.record().runs().size() == 2);
  CHECK(later.fetch("GET", "/version").status == 200);
  CHECK(earlier.fetch("GET", "/version").status == 0);
}

TEST_CASE("proxy: a leader that stops renewing is replaced") {
  ProxiedPair pair;
  ::kill(pair.first.pid(), SIGSTOP);
  EVENTUALLY(pair.site.record().runs().size() == 2);
  CHECK_FALSE(alive(pair.first.pid()));
  EVENTUALLY(pair.a.metric("leasekeeper_restarts_total", "stuck") == 1);
}

TEST_CASE("proxy: a standby serves its webhook through the leader's pause and never reconciles") {
  WidgetSite site;
  Replica a(site, "a", proxied(widget_operator(site)));
  const Run first = a.await_run(1);
  const int port = reserve_port();
  Replica b(site, "b",
            proxied(widget_operator(
                site, {fmt::format("--webhook-port={}", port), "--certificates=" + site.api().directory()})));
  const std::string webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  site.api().create(webhooks, fmt::format(R"({{"metadata":{{"name":"{0}"}},"webhooks":[{{
      "name":"widgets.test.example.com","admissionReviewVersions":["v1"],"sideEffects":"None",
      "namespaceSelector":{{"matchLabels":{{"kubernetes.io/metadata.name":"{0}"}}}},
      "rules":[{{"apiGroups":["test.example.com"],"apiVersions":["v1"],"resources":["widgets"],"operations":["CREATE"]}}],
      "clientConfig":{{"url":"https://{1}/validate-test-example-com-v1-widget","caBundle":"{2}"}}}}]}})",
                                          site.name_space(), address(port),
                                          kube::encode_base64(contents(site.api().ca_file()))));
  const auto validates = [&] {
    const auto bad =
        R"({"apiVersion":"test.example.com/v1","kind":"Widget","metadata":{"name":"x"},"spec":{"size":-1}})";
    return contains(fetch(site.api().request("POST", widgets_path(site) + "?dryRun=All", bad)).body,
                    "cannot be negative");
  };
  EVENTUALLY(validates());
  EVENTUALLY(b.status()["holder"].text() == site.holder());

  for (Replica* replica : {&b, &a}) replica->proxy().refuse();
  THROUGHOUT(past_expiry, validates() && b.ready());
  CHECK(stopped(first.pid()));
  for (Replica* replica : {&b, &a}) replica->proxy().heal();
  a.await_work();
  CHECK(validates());
  CHECK(b.runs().empty());
  site.api().remove(webhooks + "/" + site.name_space());
}

TEST_CASE("proxy: stock and proxied replicas share a Lease through a rollout and a rollback") {
  WidgetSite site;
  StockOperator old(site, "old");
  EVENTUALLY(site.record().runs().size() == 1);
  Replica today(site, "today", proxied(widget_operator(site)));
  EVENTUALLY(today.status()["holder"].text() == site.holder());
  site.await_renewals(10);
  CHECK(today.runs().empty());
  check_says(on_lease(site, {"doctor", "--mode=proxy"}), 0, "leads unprotected");

  old.process().signal(SIGTERM);
  today.await_run(1);
  old.start();
  site.await_renewals(12);
  CHECK(site.record().runs().size() == 2);
  today.keeper().signal(SIGTERM);
  EVENTUALLY(site.record().runs("old").size() == 2);
}

TEST_CASE("proxy: status and doctor and the requests know the mode") {
  ProxiedPair pair;
  check_says(on_lease(pair.site, {"status", "-o", "json"}), 0, R"("mode":"proxy")");
  check_says(on_lease(pair.site, {"status"}), 0,
             "It is kept, because its elector is one that exits when it loses; it lasts 4s");
  const auto findings = on_lease(pair.site, {"doctor"}).output;
  CHECK(contains(findings, "ok       election: " + pair.site.holder()));
  CHECK(contains(findings, "the timings allow 1.067s"));
  CHECK_FALSE(contains(pair.b.log(), "reason: elected"));
  EVENTUALLY(events(pair.site, "Elected").size() == 1);
  EVENTUALLY(pair.a.metric("leasekeeper_proxy_requests_total", R"(code="200",verb="patch")") > 0);
  CHECK(pair.a.metric("leasekeeper_proxy_watches") == 2);

  check_says(on_lease(pair.site, {"pause"}), 0, "paused until");
  THROUGHOUT(past_expiry, stopped(pair.first.pid()));
  CHECK(contains(problem(pair.a, "paused"), "on request"));
  check_says(on_lease(pair.site, {"resume"}), 0, "resumed");
  pair.check_undisturbed();

  check_says(on_lease(pair.site, {"step-down"}), 0, "stepped down");
  const Run second = pair.b.await_run(1);
  EVENTUALLY(pair.a.state() == "running");
  check_says(on_lease(pair.site, {"restart"}), 0, "restarted");
  EVENTUALLY(pair.site.record().runs().size() == 3);
  CHECK_FALSE(alive(second.pid()));
}

TEST_CASE("proxy: a controller that never calls the relay is reported and left alone") {
  Site site(shared_api());
  const Replica a(site, "a", proxied(test_controller(site), Form::wrapper, {"--start-timeout", "1s"}));
  EVENTUALLY(contains(problem(a, "unprotected"), "has not called the relay"));
  CHECK(a.status()["protected"].boolean() == false);
  CHECK(a.metric("leasekeeper_problem", "unprotected") == 1);
  EVENTUALLY(events(site, "Unprotected").size() == 1);
  a.await_work();
  CHECK(a.runs().size() == 1);
}

// Other clients

// Stands by in a shell, for a test to be the elector.
struct BareRelay {
  explicit BareRelay(const Words& flags = {})
      : a(site, "a", proxied({"sleep", "300"}, Form::wrapper, flags)), relay(a.relay_kubeconfig_path()) {
    EVENTUALLY(a.state() == "running");
  }

  // By the curl program. Returns the reply's body.
  Json curl(const std::string& method, const std::string& path, const std::string& type,
            const std::string& body) const {
    return Json::parse(
        must_run({"curl", "--silent", "--cacert", relay.ca_file, "--header",
                  "Authorization: Bearer " + relay.token, "--header", "Content-Type: " + type, "--user-agent",
                  user_agent, "--request", method, "--data-binary", body, relay.url + path}));
  }

  static std::string lease(const std::string& name, const std::string& holder) {
    return fmt::format(
        R"({{"metadata":{{"name":"{}"}},"spec":{{"holderIdentity":{},"leaseDurationSeconds":4}}}})", name,
        json_quote(holder));
  }

  // What /status says of a Lease.
  Json status_of(const std::string& name) const {
    for (const auto& lease : a.status()["leases"].items()) {
      if (lease["lease"].text() == site.name_space() + "/" + name) return lease;
    }
    return {};
  }

  // Acquires the Lease, and returns the version that the reply gave once the keeper has renewed past it.
  std::string acquire_and_fall_behind() const {
    const auto reply = curl("POST", site.leases_path(), "application/json", lease("controller", "me"));
    site.await_renewals(2);
    return reply["metadata"]["resourceVersion"].text();
  }

  void check_runs_on() const {
    const pid_t pid = a.await_controller();
    THROUGHOUT(past_expiry, alive(pid) && !stopped(pid));
  }

  std::string user_agent = "curl/leader-election";
  Site site{shared_api()};
  Replica a;
  RelayAccess relay;
};

TEST_CASE_FIXTURE(BareRelay, "proxy: curl elects with JSON and is answered locally and releases") {
  const std::string me = "curl \"é\" 1";
  CHECK(
      curl("POST", site.leases_path(), "application/json", lease("controller", me))["spec"]["holderIdentity"]
          .text() == me);
  CHECK(site.holder() == me);
  a.proxy().stall();
  CHECK(curl("PUT", site.lease_path(), "application/json", lease("controller", me))["spec"]["holderIdentity"]
            .text() == me);
  a.proxy().heal();
  CHECK(curl("PUT", site.lease_path(), "application/json", lease("controller", ""))["kind"].text() ==
        "Lease");
  CHECK(site.holder() == "");
  check_runs_on();
}

TEST_CASE_FIXTURE(BareRelay, "proxy: cert-manager's elector is known by its User-Agent") {
  user_agent = "cert-manager-leader-election/v1.21.3 (linux/amd64) cert-manager/0000000";
  curl("POST", site.leases_path(), "application/json", lease("controller", "me"));
  CHECK(status_of("controller")["reason"].text() == "elector");
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a holder's release with a null holder is stored as it was written") {
  const auto body = fmt::format(
      R"({{"metadata":{{"name":"controller","resourceVersion":"{}","labels":{{"a":"b"}}}},"spec":{{}}}})",
      acquire_and_fall_behind());
  CHECK(curl("PUT", site.lease_path(), "application/json", body)["kind"].text() == "Lease");
  check_runs_on();
  CHECK(site.lease()["spec"].dump() == "{}");
  CHECK(site.lease()["metadata"]["labels"].dump() == R"({"a":"b"})");
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a holder's hand-over goes through, but not one from before its term") {
  const auto to_heir = [&](const std::string& version) {
    return curl("PUT", site.lease_path(), "application/json",
                fmt::format(R"({{"metadata":{{"name":"controller","resourceVersion":"{}"}},)"
                            R"("spec":{{"holderIdentity":"heir","leaseDurationSeconds":9}}}})",
                            version));
  };
  const auto version = acquire_and_fall_behind();
  CHECK(to_heir("1")["code"].integer() == 409);
  site.await_renewals(2);
  CHECK(to_heir(version)["kind"].text() == "Lease");
  check_runs_on();
  CHECK(site.lease()["spec"].dump() == R"({"holderIdentity":"heir","leaseDurationSeconds":9})");
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a write that leaves the holder in place is not taken for a release") {
  site.grant(lease_right({"patch"}));
  curl("POST", site.leases_path(), "application/json",
       R"({"metadata":{"name":"controller"},"spec":{"holderIdentity":"me","leaseDurationSeconds":15}})");
  for (const auto* holder : {"", "other"})
    CHECK(
        curl("POST", site.leases_path(), "application/json", lease("controller", holder))["code"].integer() ==
        409);
  CHECK(curl("PATCH", site.lease_path() + "?force=true&fieldManager=other", "application/apply-patch+yaml",
             R"({"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"controller"},)"
             R"("spec":{"leaseDurationSeconds":15}})")["kind"]
            .text() == "Lease");
  user_agent = "curl";
  CHECK(curl("PUT", site.lease_path(), "application/json",
             R"({"metadata":{"name":"controller"},"spec":{"leaseTransitions":-1}})")["code"]
            .integer() == 422);
  site.await_renewals(2);
  CHECK(site.holder() == "me");
}

TEST_CASE_FIXTURE(BareRelay, "proxy: an apply that does remove the holder leaves its process running") {
  site.grant(lease_right({"patch"}));
  const auto apply = [&](const std::string& query, const std::string& holder) {
    curl(
        "PATCH", site.lease_path() + "?fieldManager=me" + query, "application/apply-patch+yaml",
        R"({"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"controller"},"spec":{)" +
            holder + R"("leaseDurationSeconds":15}})");
  };
  apply("", R"("holderIdentity":"me",)");
  apply("&force=true", R"("holderIdentity":"me",)");
  EVENTUALLY(a.decisions("Elected") == 1);
  apply("&force=true", "");
  CHECK(site.holder() == "");
  check_runs_on();
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a holder's delete goes through") {
  site.grant(lease_right({"delete"}));
  acquire_and_fall_behind();
  CHECK(curl("DELETE", site.lease_path(), "application/json", "{}")["status"].text() == "Success");
  check_runs_on();
  CHECK_FALSE(site.lease());
}

TEST_CASE_FIXTURE(BareRelay, "proxy: so does one on the condition of its version, in JSON") {
  site.grant(lease_right({"delete"}));
  const auto remove = [&](const std::string& version) {
    return curl("DELETE", site.lease_path(), "application/json",
                fmt::format(R"({{"preconditions":{{"resourceVersion":"{}"}}}})", version));
  };
  const auto version = acquire_and_fall_behind();
  CHECK(remove("1")["code"].integer() == 409);
  CHECK(remove(version)["status"].text() == "Success");
  check_runs_on();
}

TEST_CASE_FIXTURE(BareRelay, "proxy: so does one on the condition of its version, in protobuf") {
  site.grant(lease_right({"delete"}));
  const auto field = [](int number, const std::string& bytes) {
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
  };
  const auto file = write_file(site.directory() + "/options",
                               std::string("k8s\0", 4) +
                                   field(1, field(1, "coordination.k8s.io/v1") + field(2, "DeleteOptions")) +
                                   field(2, field(2, field(2, acquire_and_fall_behind()))));
  CHECK(
      curl("DELETE", site.lease_path(), "application/vnd.kubernetes.protobuf", "@" + file)["status"].text() ==
      "Success");
  check_runs_on();
}

TEST_CASE_FIXTURE(BareRelay, "proxy: after a holder's delete a standby need not wait") {
  site.grant(lease_right({"delete"}));
  const Replica b(site, "b", proxied({"sleep", "300"}));
  const auto as_standby = [&](const char* method, const std::string& path, const std::string& body) {
    auto request = RelayAccess(b.relay_kubeconfig_path()).request(method, path, body);
    request.headers.push_back("User-Agent: " + user_agent);
    return fetch(request);
  };
  curl("POST", site.leases_path(), "application/json",
       R"({"metadata":{"name":"controller"},"spec":{"holderIdentity":"me","leaseDurationSeconds":60}})");
  EVENTUALLY(as_standby("GET", site.lease_path(), "").ok() && b.status()["holder"].text() == "me");
  curl("DELETE", site.lease_path(), "application/json", "{}");
  EVENTUALLY(as_standby("POST", site.leases_path(), lease("controller", "next")).ok());
}

TEST_CASE_FIXTURE(BareRelay, "proxy: what a holder adds to its Lease's metadata, or removes, is stored") {
  const auto renew_with = [&](const std::string& labels) {
    return curl("PUT", site.lease_path(), "application/json",
                R"({"metadata":{"name":"controller","labels":)" + labels +
                    R"(},"spec":{"holderIdentity":"me","leaseDurationSeconds":4}})")["metadata"]["labels"]
        .dump();
  };
  curl("POST", site.leases_path(), "application/json", lease("controller", "me"));
  for (const std::string labels : {R"({"a":"1","b":"1"})", R"({"a":"2"})"}) {
    CHECK(renew_with(labels) == labels);
    EVENTUALLY(renew_with(labels) == labels && site.lease()["metadata"]["labels"].dump() == labels);
  }
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a holder's release by a JSON patch goes through") {
  site.grant(lease_right({"patch"}));
  acquire_and_fall_behind();
  curl("PATCH", site.lease_path(), "application/json-patch+json",
       R"([{"op":"remove","path":"/spec/holderIdentity"}])");
  check_runs_on();
  CHECK(site.holder() == "");
}

TEST_CASE_FIXTURE(BareRelay, "proxy: curl elects with server-side apply and a merge patch") {
  site.grant(lease_right({"patch"}));
  const auto apply = [&](const std::string& spec) {
    return curl("PATCH", site.lease_path() + "?fieldManager=curl&force=true", "application/apply-patch+yaml",
                "apiVersion: coordination.k8s.io/v1\nkind: Lease\nmetadata: {name: controller, labels: {by: "
                "curl}}\nspec: " +
                    spec);
  };
  CHECK(apply("{holderIdentity: me, leaseDurationSeconds: 4}")["spec"]["holderIdentity"].text() == "me");
  CHECK(site.lease()["metadata"]["labels"]["by"].text() == "curl");
  a.proxy().stall();
  CHECK(curl("PATCH", site.lease_path(), "application/merge-patch+json",
             R"({"spec":{"renewTime":"2030-01-01T00:00:00.000000Z"}})")["spec"]["holderIdentity"]
            .text() == "me");
  a.proxy().heal();
  apply("{leaseDurationSeconds: 1}");
  EVENTUALLY(site.holder().empty());
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a write that is not understood passes untouched and is reported") {
  site.grant(lease_right({"patch"}));
  site.api().create(site.leases_path(), lease("controller", ""));
  curl("PATCH", site.lease_path(), "application/json-patch+json",
       R"([{"op":"add","path":"/spec/holderIdentity","value":"me"}])");
  CHECK(site.holder() == "me");
  EVENTUALLY(contains(status_of("controller")["why"].text(), "JSON patch"));
  CHECK(status_of("controller")["state"].text() == "watched");
  CHECK(a.status()["problems"].items().empty());
}

TEST_CASE_FIXTURE(BareRelay, "proxy: a leader whose renewals pass untouched is not taken for hung") {
  site.grant(lease_right({"patch"}));
  curl("POST", site.leases_path(), "application/json", lease("controller", "me"));
  const pid_t pid = a.await_controller();
  THROUGHOUT(past_expiry,
             alive(pid) && curl("PATCH", site.lease_path(), "application/json-patch+json", "[]"));
  CHECK(status_of("controller")["state"].text() == "kept");
}

TEST_CASE_FIXTURE(BareRelay,
                  "proxy: each Lease is said to be watched or kept, with why and with which timings") {
  curl("POST", site.leases_path(), "application/json", lease("controller", "me"));
  user_agent = "curl";
  curl("POST", site.leases_path(), "application/json", lease("shard", "me"));
  const auto shard = site.name_space() + "/shard";
  EVENTUALLY(a.status()["otherLeases"].dump() == fmt::format(R"(["{}"])", shard));
  CHECK(a.status()["lease"].text() == site.name_space() + "/controller");
  CHECK(a.status()["problems"].items().empty());
  CHECK(status_of("controller")["state"].text() == "kept");
  CHECK(status_of("controller")["renewDeadline"].text() == "2.667s");
  CHECK(status_of("shard")["state"].text() == "watched");
  CHECK(status_of("shard")["leaseDuration"].text() == "4s");
  CHECK_FALSE(site.api().get(site.leases_path() + "/shard")["metadata"]["annotations"]);
  EVENTUALLY(contains(
      a.log(), "/controller is kept, because its elector is one that exits when it loses; it lasts 4s"));
  EVENTUALLY(contains(a.log(), shard + " is only watched, because the controller has not been seen to exit"));
}

TEST_CASE("proxy: Debian's Python client elects and watches through the relay") {
  constexpr auto elector = R"(
import sys, time
from kubernetes import client, config, watch
config.load_kube_config()
leases, namespace = client.CoordinationV1Api(), sys.argv[1]
lease = leases.create_namespaced_lease(namespace, client.V1Lease(
    metadata=client.V1ObjectMeta(name="controller"),
    spec=client.V1LeaseSpec(holder_identity="python", lease_duration_seconds=4)))
# Over etcd 3.4, a watch from the latest version times out unless a ConfigMap happens to change.
for event in watch.Watch().stream(client.CoreV1Api().list_namespaced_config_map, namespace, resource_version="0"):
    print("saw", event["object"].metadata.name, flush=True)
    break
while True:
    lease = leases.replace_namespaced_lease("controller", namespace, leases.read_namespaced_lease("controller", namespace))
    time.sleep(0.5)
)";
  Site site(shared_api());
  site.grant({"", "configmaps", {"list", "watch"}});
  Replica a(
      site, "a",
      proxied({"/usr/bin/python3", "-c", elector, site.name_space()}, Form::wrapper, {"--lease=controller"}));
  EVENTUALLY(site.holder() == "python");
  site.api().create(site.path("configmaps"), R"({"metadata":{"name":"hello"}})");
  EVENTUALLY(contains(a.log(), "saw hello"));
  EVENTUALLY(a.decisions("Keeping") == 1);
  site.await_renewals(2);
  const pid_t pid = a.await_controller();
  a.proxy().refuse();
  sleep_for(past_expiry);
  a.proxy().heal();
  site.await_renewals(12);
  CHECK(a.controller_pid() == pid);
  CHECK(site.term() == 0);
}

// Strangers

TEST_CASE("proxy: a caller with no token or a wrong one gains nothing and cannot renew or release") {
  WidgetSite site;
  // The keeper's credential is a certificate, which a careless relay would present for everybody.
  const auto certificate = site.api().issue_client_certificate(site.user());
  auto options = proxied(widget_operator(site));
  options.start = false;
  Replica a(site, "a", options);
  write_file(
      a.kubeconfig(),
      fmt::format("current-context: x\ncontexts: [{{name: x, context: {{cluster: c, user: u}}}}]\n"
                  "clusters: [{{name: c, cluster: {{server: '{}', certificate-authority: '{}'}}}}]\n"
                  "users: [{{name: u, user: {{client-certificate: '{}', client-key: '{}'}}}}]\n",
                  a.proxy().url(), site.api().ca_file(), certificate.certificate_file, certificate.key_file));
  a.start_keeper();
  a.await_run(1);
  const RelayAccess relay(a.relay_kubeconfig_path());
  const auto holder = site.holder();

  for (const auto& [token, status] :
       {std::pair<std::string, int>{"none", 403}, {relay.token + "0", 401}, {"0", 401}}) {
    CHECK(fetch(relay.request("GET", widgets_path(site)))
              .ok());  // which leaves a connection with the certificate idle
    CHECK(fetch(relay.request("GET", widgets_path(site), "", token)).status == status);
    CHECK(fetch(relay.request("GET", site.lease_path(), "", token)).status == status);
    for (const auto& name : {holder, std::string()}) {
      CHECK(fetch(relay.request("PUT", site.lease_path(), BareRelay::lease("controller", name), token))
                .status == status);
    }
  }
  a.await_work();
  CHECK(site.holder() == holder);
  CHECK(a.status()["protected"].boolean() == true);
  CHECK(must_run({"stat", "--format=%a", a.relay_kubeconfig_path()}) == "600\n");
  CHECK_FALSE(contains(a.log(), relay.token));
}

TEST_CASE("proxy: a set-up that cannot work or would do harm is refused") {
  Site site(shared_api());
  const auto run_with = [&](const Words& flags) {
    return run(command(site, Words{"run", "--mode=proxy", "--listen=127.0.0.1:0"} + flags) +
               Words{"--", "sleep", "1"});
  };
  const auto own = site.directory() + "/command.kubeconfig";
  check_says(run_with({}), 2, "--write-kubeconfig");
  check_says(run_with({"--write-kubeconfig", own}), 1, "would overwrite");
  CHECK(contains(contents(own), site.token()));
  check_says(run_with({"--write-kubeconfig", own + "2", "--proxy-listen", ":4041"}), 2, "loopback");
  check_says(run_with({"--write-kubeconfig", own + "2", "--identity", "x"}), 2, "the controller's own");
}

TEST_CASE("proxy: a sidecar that is to write a kubeconfig does not start without one of its own") {
  const Site site(shared_api());
  const auto& directory = site.directory();
  check_says(run({"timeout", "20", built("leasekeeper"), "run", "--mode=proxy", "--listen=127.0.0.1:0",
                  "--share", directory + "/share", "--write-kubeconfig", directory + "/relay", "--kubeconfig",
                  directory + "/absent"}),
             1, "is missing or empty");
}

}  // namespace
}  // namespace leasekeeper::support
