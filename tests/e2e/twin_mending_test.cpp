// What people restart a controller for by hand, with and without a keeper.
#include <fmt/core.h>

#include <algorithm>

#include "e2e/twin.h"
#include "support/etcd_backup.h"

namespace leasekeeper::support {
namespace {

// As kopf does: it lists, watches from there for as long as it can, and lists again on a 410.
constexpr auto python_mirror = R"(
import sys, time
from kubernetes import client, config, watch
config.load_kube_config()
maps, version = client.CoreV1Api().list_namespaced_config_map, None
while True:
    try:
        if not version:
            listed = maps(sys.argv[1])
            names, version = {one.metadata.name for one in listed.items}, listed.metadata.resource_version
            print("knows:", *sorted(names), flush=True)
        for event in watch.Watch().stream(maps, sys.argv[1], resource_version=version, timeout_seconds=600):
            (names.discard if event["type"] == "DELETED" else names.add)(event["object"].metadata.name)
            version = event["object"].metadata.resource_version
            print("knows:", *sorted(names), flush=True)
    except Exception as error:
        version = None if getattr(error, "status", 0) == 410 else version
        time.sleep(0.5)
)";

// A program that says which ConfigMaps it knows.
struct Mirror {
  Mirror(Site& site, const std::string& name, bool has_keeper, const Words& arguments,
         const Words& flags = {})
      : pod(site, name,
            arguments.empty()
                ? Words{"/usr/bin/python3", "-c", python_mirror, site.name_space()}
                : widget_operator(site, arguments + Words{"--stand-in=mirror", "--serve=" + address(port)}),
            has_keeper, flags) {}

  std::string knows() const {
    const auto log = pod.log();
    const auto last = log.rfind("knows: ");
    if (last != std::string::npos) return log.substr(last + 7, log.find('\n', last) - last - 7);
    return fetch({.url = "http://" + address(port)}).body;
  }

  int port = reserve_port();
  TwinPod pod;
};

const Words no_election{"--leader-elect=false"}, with_election{"--leader-elect=true"}, in_python;

void add_map(const Site& site, const std::string& name) {
  site.api().create(site.path("configmaps"), fmt::format(R"({{"metadata":{{"name":"{}"}}}})", name));
}

void await_all(const std::vector<const Mirror*>& mirrors, const std::string& names,
               Duration limit = patience) {
  eventually(
      "each knows " + names,
      [&] { return std::ranges::all_of(mirrors, [&](const Mirror* one) { return one->knows() == names; }); },
      limit);
}

TEST_CASE(
    "twin: after a restore of etcd every program sees the true state, and after a restart nothing happens" *
    doctest::timeout(400)) {
  ControlPlane control_plane;
  ExclusiveSite site({.timings = default_timings}, control_plane.api());
  site.grant({"", "configmaps", {"list", "watch"}});
  add_map(site, "old");
  const Mirror stock(site, "stock", false, no_election), go(site, "go", true, no_election),
      python(site, "python", true, in_python),
      observed(site, "observed", true, no_election, {"--observe-only"}),
      leader(site, "leader", true, with_election);
  EVENTUALLY(leader.pod.keeper().leads());
  const Mirror standby(site, "standby", true, with_election);
  const std::vector kept{&go, &python, &leader, &standby};
  const std::vector all{&go, &python, &leader, &standby, &stock, &observed};
  await_all(all, "old");

  control_plane.start_api_server();
  control_plane.wait_until_ready();
  add_map(site, "older");
  await_all(all, "old older", 90s);
  for (const Mirror* mirror : kept)
    CHECK(mirror->pod.keeper().metric("leasekeeper_interruptions_total", "relist") == 0);

  EtcdBackup backup(control_plane);
  for (int count = 0; count < 500; ++count)
    site.api().patch(site.path("configmaps") + "/old", fmt::format(R"({{"data":{{"n":"{}"}}}})", count));
  site.api().remove(site.path("configmaps") + "/older");
  add_map(site, "lost");
  await_all(all, "lost old");
  backup.restore();

  await_all(kept, "old older");
  add_map(site, "new");
  await_all(kept, "new old older");
  for (const Mirror* mirror : {&go, &python, &standby}) {
    CHECK(mirror->pod.starts() == 1);
    CHECK(mirror->pod.keeper().metric("leasekeeper_interruptions_total", "relist") == 1);
  }
  EVENTUALLY(leader.pod.keeper().leads() || standby.pod.keeper().leads());
  CHECK(stock.knows() == "lost old");
  eventually(
      "the observer reports it",
      [&] { return contains(observed.pod.log(), "Observed: would have made the controller list"); }, 90s);
  CHECK(observed.knows() == "lost old");
}

TEST_CASE("twin: behind a front end with no HTTP/2 a dead watch ends, and a quiet one costs no list" *
          doctest::timeout(300)) {
  ControlPlane control_plane({"--disable-http2-serving"});
  ExclusiveSite site({.timings = default_timings}, control_plane.api());
  site.grant({"", "configmaps", {"list", "watch"}});
  add_map(site, "old");
  Mirror stock(site, "stock", false, no_election), kept(site, "kept", true, no_election),
      quiet(site, "quiet", true, no_election), leader(site, "leader", true, with_election);
  EVENTUALLY(leader.pod.keeper().leads());
  await_all({&stock, &kept, &quiet, &leader}, "old");
  const auto requests = [](const Mirror& mirror, const char* verb) {
    return mirror.pod.keeper().metric("leasekeeper_proxy_requests_total", verb);
  };
  EVENTUALLY(requests(kept, "list") > 0 && requests(quiet, "list") > 0 &&
             kept.pod.keeper().metric("leasekeeper_proxy_watches") == 1);
  const double lists = requests(quiet, "list");
  const double watches = requests(kept, "watch");

  // A new client does not inherit a connection that has died while it was idle.
  const RelayAccess relay(kept.pod.keeper().relay_kubeconfig_path());
  const Words get{"curl", "--fail", "--max-time", "20", "--cacert", relay.ca_file, relay.url + "/version"};
  CHECK(run(get).status == 0);
  sleep_for(1s);
  for (Mirror* mirror : {&stock, &kept, &leader}) mirror->pod.proxy().silence_open_connections();
  CHECK(run(get).status == 0);

  add_map(site, "new");
  await_all({&kept, &leader}, "new old");
  CHECK(leader.pod.starts() == 1);
  CHECK(stock.knows() == "old");
  EVENTUALLY(requests(kept, "watch") > watches);  // A list would have been counted before its watch.
  CHECK(requests(kept, "list") == lists);
  CHECK(requests(quiet, "list") == lists);
}

ReplicaOptions unstarted(Words command, const Words& flags = {}) {
  auto options = proxied(std::move(command), Form::wrapper, flags);
  options.start = false;
  return options;
}

TEST_CASE("twin: an operator that starts in an outage does not exit, and reconciles when that is over") {
  Site site(shared_api()), other(shared_api());
  for (Site* one : {&site, &other}) install_widgets(*one);
  const auto probes = address(reserve_port());
  Replica a(site, "a",
            unstarted(widget_operator(site, {"--probe-address=" + probes}),
                      {"--liveness-url=http://" + probes + "/healthz"}));
  a.proxy().refuse();
  a.start_keeper();
  StockOperator stock(other, "stock");
  stock.proxy().refuse();
  stock.start();

  CHECK(stock.process().wait() != 0);
  EVENTUALLY(a.decisions("Holding") == 1);
  THROUGHOUT(35s, a.get("/livez").ok() && !a.ready());  // which is longer than any attempt to connect
  a.proxy().heal();
  a.await_run(1);
  CHECK(a.decisions("Started") + a.decisions("Exited") <= 1);
  CHECK(a.metric("leasekeeper_interruptions_total", "hold") == 1);
}

TEST_CASE(
    "start: a wrong address or CA still fails, a client's timeout holds, and an observer holds nothing") {
  Site site(shared_api());
  const auto get = [&](const std::string& timeout) {
    return Words{"sh", "-c",
                 R"(kubectl get --raw /api --request-timeout=$0; echo "it ended with $?"; sleep 300)",
                 timeout};
  };
  Replica address(site, "address", unstarted(get("0"), {"--max-outage=5s"})),
      authority(site, "authority", unstarted(get("0"))), impatient(site, "impatient", unstarted(get("3s"))),
      observer(site, "observer", unstarted(get("0"), {"--observe-only"}));
  for (Replica* replica : {&address, &impatient, &observer}) replica->proxy().refuse();
  const int port = reserve_port();
  const HttpServer impostor(
      port, [](const auto&, const auto&) {}, site.api().client_ca());
  authority.proxy().route_to(port);
  for (Replica* replica : {&address, &authority, &impatient, &observer}) replica->start_keeper();
  for (const Replica* replica : {&address, &authority, &impatient, &observer})
    EVENTUALLY(contains(replica->log(), "it ended with 1"));
  CHECK(authority.decisions("Holding") == 0);
  EVENTUALLY(observer.decisions("Observed") == 1);
}

const std::string definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

void define(const Api& api, const std::string& kind, const std::string& group) {
  const auto version = [](const char* name, bool is_stored) {
    return fmt::format(
        R"({{"name":"{}","served":true,"storage":{},"schema":{{"openAPIV3Schema":{{"type":"object"}}}}}})",
        name, is_stored);
  };
  api.create(definitions,
             fmt::format(R"({{"metadata":{{"name":"{0}s.{1}"}},"spec":{{"group":"{1}","scope":"Namespaced",
        "names":{{"plural":"{0}s","kind":"{0}"}},"versions":[{2},{3},{4}]}}}})",
                         kind, group, version("v1", true), version("v2", false), version("v3", false)));
}

TEST_CASE("twin: an operator that looked once for optional APIs is restarted once when they are installed") {
  play_twins(quarter_timings, [](Twin& twin) {
    const auto& api = twin.site.api();
    const auto& pod = twin.add("a", widget_operator(twin.site, {"--stand-in=look-once"}),
                               {"--stuck-after=3s", "--drain-time=0s"});
    twin.await_work();
    THROUGHOUT(8s, pod.starts() == 1);  // What stays refused brings no restart.

    const auto group = twin.site.name_space() + ".example.com";
    define(api, "monitor", group);
    if (twin.has_keeper) EVENTUALLY(occurrences(pod.log(), "is there: true") == 3);
    THROUGHOUT(10s, pod.starts() == (twin.has_keeper ? 2 : 1));
    MUST_HOLD(twin.has_keeper
                  ? contains(events(twin.site, "Suspected").at(0)["message"].text(), "/apis/" + group)
                  : !contains(pod.log(), "is there: true"));
    api.remove(definitions + "/monitors." + group);
    twin.pods.clear();  // That restart is no harm.
  });
}

TEST_CASE("twin: so is one whose group lacked a kind that its role names, unless it looks again or uses it") {
  play_twins(quarter_timings, [](Twin& twin) {
    const auto& api = twin.site.api();
    const auto group = twin.site.name_space() + ".example.com", path = "/apis/" + group + "/v1";
    twin.site.grant({group, "routes", {"list", "watch"}});
    define(api, "gateway", group);
    EVENTUALLY(fetch(api.request("GET", path)).ok());
    const Words flags{"--stuck-after=3s", "--drain-time=0s"};
    const auto looks = [&](const std::string& then) {
      return Words{"sh", "-c",
                   R"(kubectl get --raw "$0"; for i in $(seq 60); do sleep 2; kubectl get --raw "$1"; done)",
                   path, then};
    };
    const auto& once = twin.add("once", widget_operator(twin.site, {"--stand-in=look-once"}), flags);
    const auto& again = twin.add("again", looks(path), flags);
    const auto& all = twin.add("all", looks("/apis"), flags);
    const auto& uses =
        twin.add("uses", looks(path + "/namespaces/" + twin.site.name_space() + "/routes"), flags);
    twin.await_work();
    EVENTUALLY(contains(again.log(), "gateways") && contains(uses.log(), "gateways"));
    define(api, "unnamed", group);
    THROUGHOUT(8s, once.starts() == 1);

    define(api, "route", group);
    if (twin.has_keeper) EVENTUALLY(occurrences(once.log(), "is there: true") == 6);
    THROUGHOUT(8s, once.starts() == (twin.has_keeper ? 2 : 1));
    MUST_HOLD(contains(once.log(), "before that had routes, which its role names") == twin.has_keeper);
    for (const TwinPod* pod : {&again, &all, &uses}) MUST_HOLD(!contains(pod->log(), "Suspected"));
    for (const char* kind : {"gateways", "unnameds", "routes"})
      api.remove(fmt::format("{}/{}.{}", definitions, kind, group));
    twin.pods.clear();  // That restart is no harm.
  });
}

TEST_CASE("twin: a program that asks for ever for a revision that is gone is restarted") {
  play_twins(quarter_timings, [](Twin& twin) {
    install_widgets(twin.site, false);  // whose history begins after version 1
    constexpr auto script =
        R"(for count in $(seq 60); do kubectl get --raw "$0?watch=1&resourceVersion=1"; $1 >/dev/null; sleep 1; done)";
    const auto path = widgets_path(twin.site);
    const Words flags{"--stuck-after=2s", "--drain-time=0s"};
    const auto& stuck = twin.add("stuck", {"sh", "-c", script, path, "true"}, flags);
    const auto& lists = twin.add("lists", {"sh", "-c", script, path, "kubectl get --raw " + path}, flags);
    EVENTUALLY(occurrences(lists.log(), R"("code":410)") >= 8);
    if (twin.has_keeper)
      EVENTUALLY(stuck.starts() > 1 &&
                 stuck.keeper().metric("leasekeeper_verdicts_total", "revision-gone") > 0);
    MUST_HOLD(lists.starts() == 1 && (twin.has_keeper || stuck.starts() == 1));
    twin.pods.clear();  // That restart is no harm.
  });
}

}  // namespace
}  // namespace leasekeeper::support
