// The log, metrics, Events and the pod's label.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "e2e/e2e.h"
#include "support/throttle.h"

namespace leasekeeper::support {
namespace {

std::string role_label(const Site& site, const std::string& pod) {
  return site.api().get(site.path("pods") + "/" + pod)["metadata"]["labels"]["leasekeeper.io/role"].text();
}

TEST_CASE("log: it explains the timings and is quiet while nothing changes") {
  Pair pair;
  pair.site.await_renewals(2);
  const auto before = pair.a.log() + pair.b.log();
  CHECK(contains(before, "outage"));
  CHECK(contains(before, "failover"));
  pair.site.await_renewals(8);
  CHECK(pair.a.log() + pair.b.log() == before);
}

TEST_CASE("log: --log-format json makes every line JSON and --log-level filters") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--log-format", "json", "--log-level", "warn"}});
  const Run first = a.await_run(1);
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  a.keeper().signal(SIGTERM);
  a.keeper().wait();
  REQUIRE(a.log() != "");
  for (const auto& line : lines(a.log())) {
    const auto level = Json::parse(line)["level"].text();
    CHECK_MESSAGE((level == "warn" || level == "error"), line);
  }
}

TEST_CASE("log: a standard error that nobody reads delays neither a renewal nor a pause") {
  ExclusiveSite site;
  const auto pipe = site.directory() + "/pipe";
  checked(::mkfifo(pipe.c_str(), 0600), pipe);
  const Fd never_read(checked(::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), pipe));
  const std::string page(4096, 'x');
  while (::write(never_read.get(), page.data(), page.size()) > 0) continue;

  Replica a(site, "a", {.flags = {"--log-level", "debug"}, .keeper_errors = pipe});
  const Run first = a.await_run(1);
  a.tell("say=this line cannot be delivered");
  site.await_renewals(4);
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  a.proxy().heal();
  a.await_work();
  a.keeper().signal(SIGTERM);
  EVENTUALLY(site.holder().empty());
}

TEST_CASE("metrics: they describe the election and pass promtool") {
  Pair pair({.flags = quick_probes});
  pair.site.await_renewals(3);
  for (const Replica* replica : {&pair.a, &pair.b}) {
    const auto result = run({"promtool", "check", "metrics"}, {}, replica->get("/metrics").body);
    CHECK_MESSAGE(result.status == 0, result.errors, result.output);
    const int leader = replica == &pair.a ? 1 : 0;
    CHECK(replica->metric("leasekeeper_leader", pair.site.name_space() + "/controller") == leader);
    CHECK(replica->metric("leader_election_master_status", R"(name="controller")") == leader);
    CHECK(replica->metric("leasekeeper_controller_state", "running") == leader);
    CHECK(replica->metric("leasekeeper_controller_state") == 1);
    CHECK(replica->metric("leasekeeper_pressure") == 1);
    CHECK(replica->metric("leasekeeper_build_info") == 1);
    CHECK(replica->metric("leasekeeper_term") == pair.site.term());
  }
  CHECK(pair.a.metric("leasekeeper_lease_duration_seconds") == 4);
  for (const auto* call : {"read", "write", "probe"}) {
    EVENTUALLY(pair.a.metric("leasekeeper_api_request_duration_seconds_count", call) > 0);
  }
  pair.cut_off_both();
  EVENTUALLY(pair.a.metric("leasekeeper_last_renewal_age_seconds") > 3);
  CHECK(pair.a.metric("leasekeeper_leader") == 0);
}

TEST_CASE("events: elections and pauses and restarts are reported on the pod") {
  ExclusiveSite site;
  const auto uid = site.create_pod("a")["metadata"]["uid"].text();
  Replica a(site, "a", {.flags = health_check, .environment = {{"POD_UID", uid}}});
  const Run first = a.await_run(1);
  EVENTUALLY(events(site, "Elected").size() == 1);
  const Json about = events(site, "Elected").at(0)["involvedObject"];
  CHECK(about["name"].text() == "a");
  CHECK(about["uid"].text() == uid);

  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  a.proxy().heal();
  EVENTUALLY(events(site, "Paused").size() == 1);
  EVENTUALLY(events(site, "Resumed").size() == 1);

  EVENTUALLY(a.ready());
  a.tell("health=fail");
  EVENTUALLY(events(site, "Stuck").size() == 1);
  CHECK(events(site, "Stuck").at(0)["type"].text() == "Warning");
}

TEST_CASE("label: --label-pod follows the role") {
  ExclusiveSite site;
  site.grant({.resource = "pods", .verbs = {"patch"}});
  for (const auto* name : {"a", "b"}) site.create_pod(name);
  Replica a(site, "a", {.flags = {"--label-pod"}});
  EVENTUALLY(role_label(site, "a") == "leader");
  const Replica b(site, "b", {.flags = {"--label-pod"}});
  EVENTUALLY(role_label(site, "b") == "standby");
  a.proxy().refuse();
  EVENTUALLY(role_label(site, "b") == "leader");
  a.proxy().heal();
  EVENTUALLY(role_label(site, "a") == "standby");
}

TEST_CASE("rights: each missing optional right is named once and the election goes on") {
  ExclusiveSite site(
      {.timings = {3s, 1800ms, 300ms}, .rights = {{lease_right({"get", "create", "update"})}}});
  site.create_pod("a");
  const Replica a(site, "a",
                  {.flags = {"--label-pod", "--evict-when-stuck", "--max-restarts", "0"},
                   .orders = {"after=500ms:exit=1"}});
  a.await_run(4);
  for (const auto* resource : {"\"events\"", "\"pods\"", "\"pods/eviction\""}) {
    CHECK_MESSAGE(lines_logged(a, resource) == 1, std::string(resource));
  }
}

TEST_CASE("label: a keeper that comes back does not take the leader out of its Service") {
  ExclusiveSite site({.timings = {15s, 10s, 500ms}});
  site.grant({.resource = "pods", .verbs = {"patch"}});
  site.create_pod("a");
  Replica a(site, "a", {.form = Form::sidecar, .flags = {"--label-pod"}});
  EVENTUALLY(role_label(site, "a") == "leader");
  const auto version = [&] {
    return site.api().get(site.path("pods") + "/a")["metadata"]["resourceVersion"].text();
  };
  const auto before = version();
  a.start_keeper();
  site.await_renewals(4);
  CHECK(version() == before);
}

TEST_CASE("events: a crash loop is reported within a budget") {
  ExclusiveSite site({.timings = {15s, 10s, 20ms}});
  const Replica a(site, "a", {.flags = {"--max-restarts", "1000"}, .command = {"false"}});
  const auto posted = [&] { return site.api().get(site.path("events"))["items"].items().size(); };
  const Time start = now();
  EVENTUALLY(a.metric("leasekeeper_restarts_total") >= 40 && posted() >= 25);
  CHECK(posted() <= 26 + (now() - start) / 30s);
}

TEST_CASE("rights: a check that cannot be read is named once and restarts nothing") {
  ExclusiveSite site;
  const Replica a(site, "a",
                  {.flags = metrics_check + Words{"--watch-lease", "own", "--start-timeout", "1s"},
                   .orders = {"metrics=fail"}});
  EVENTUALLY(a.decisions("Misconfigured") == 2);
  THROUGHOUT(3s, a.runs().size() == 1);
  CHECK(lines_logged(a, "--metrics-url cannot be read") == 1);
  CHECK(lines_logged(a, "not allowed to get leases") == 1);
}

TEST_CASE("events: the last one before the exit is delivered") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--restart", "never"}});
  a.tell("exit=3");
  CHECK(a.keeper().wait() == 3);
  REQUIRE(events(site, "Exited").size() == 1);
  CHECK(events(site, "Exited")[0]["type"].text() == "Warning");
  CHECK(events(site, "Released").size() == 1);
}

TEST_CASE("events: one that is throttled is sent again") {
  ExclusiveSite site;
  Replica a(site, "a");
  const Run first = a.await_run(1);
  EVENTUALLY(events(site, "Started").size() == 1);
  {
    const Throttle throttle(site, Throttle::Scope::all_but_leases);
    ::kill(first.pid(), SIGKILL);
    EVENTUALLY(a.decisions("Exited") == 1);
    site.await_renewals(2);
  }
  EVENTUALLY(events(site, "Exited").size() == 1);
}

}  // namespace
}  // namespace leasekeeper::support
