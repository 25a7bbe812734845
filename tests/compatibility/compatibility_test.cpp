// What was written against the release ead536b, or by it, works with this build. So does what the
// releases before it stored.
#include <re2/re2.h>

#include "e2e/proxied.h"
#include "support/matches.h"

namespace leasekeeper::support {
namespace {

std::string released(const std::string& path) { return built("releases/ead536b/" + path); }
std::string old_binary() { return released("build/leasekeeper"); }

void check_none_lost(const Names& before, const Names& after) {
  REQUIRE_FALSE(before.empty());
  for (const auto& name : before) CHECK_MESSAGE(after.contains(name), name);
}

void add_paths(const Json& value, const std::string& path, Names& paths) {
  paths.insert(path);
  for (const auto& [key, member] : value.members()) add_paths(member, (path + ".").append(key), paths);
  for (const auto& item : value.items()) add_paths(item, path + "[]", paths);
}

Names paths_in(const Json& document) {
  Names paths;
  add_paths(document, "", paths);
  paths.erase("");  // which even no document has
  return paths;
}

Finished on_lease_with(const std::string& binary, const Site& site, const Words& words) {
  auto line = command(site, words + Words{"--lease", site.lease_name()});
  line.front() = binary;
  return run(line);
}

TEST_CASE("a Lease that the release wrote is carried on with its term and its standing pause") {
  ExclusiveSite site;
  Replica old(site, "old", {.binary = old_binary()});
  old.await_run(1);
  check_says(on_lease_with(old_binary(), site, {"pause"}), 0, "paused until");
  old.keeper().signal(SIGTERM);
  old.keeper().wait();
  const auto uid = site.lease()["metadata"]["uid"].text();

  const Replica today(site, "today");
  EVENTUALLY(today.leads());
  site.await_renewals(2);
  CHECK(today.runs().empty());
  check_says(on_lease(site, {"resume"}), 0, "resumed");
  CHECK(today.await_run(1).start.term == "1");
  CHECK(site.lease()["metadata"]["uid"].text() == uid);
}

TEST_CASE("a Lease that 02ce71c stored is read, and carried on with its term, its pause and its history") {
  ExclusiveSite site;
  const auto stored =
      site.api().create(site.leases_path(), contents("tests/compatibility/02ce71c-lease.json"));
  const auto annotations = stored["metadata"]["annotations"];
  const auto status = Json::parse(on_lease(site, {"status", "-o", "json"}).output);
  CHECK(status["leasekeeper"].boolean() == true);
  CHECK(status["mode"].text() == "exclusive");
  CHECK(status["pausedUntil"].text() == annotations["leasekeeper.io/pause"].text());

  const Replica today(site, "today");
  EVENTUALLY(today.leads());
  site.await_renewals(2);
  CHECK(today.runs().empty());
  CHECK(site.lease()["metadata"]["annotations"]["leasekeeper.io/obeyed"].text() ==
        annotations["leasekeeper.io/obeyed"].text());
  check_says(on_lease(site, {"resume"}), 0, "resumed");
  CHECK(today.await_run(1).start.term == "1");
}

ReplicaOptions proxied_by(const std::string& binary, Words command, const Words& flags = {}) {
  auto options = proxied(std::move(command), Form::wrapper, flags);
  options.binary = binary;
  return options;
}

TEST_CASE("a Lease that c2a8bc9 kept in proxy mode is read, and carried on") {
  WidgetSite site;
  site.api().create(site.leases_path(), contents("tests/compatibility/c2a8bc9-lease.json"));
  const auto status = Json::parse(on_lease(site, {"status", "-o", "json"}).output);
  CHECK(status["leasekeeper"].boolean() == true);
  CHECK(status["mode"].text() == "proxy");

  const Replica today(site, "today", proxied(widget_operator(site)));
  today.await_run(1);
  CHECK(site.term() == 1);
  CHECK(site.lease()["metadata"]["labels"]["app"].text() == "widgets");
}

TEST_CASE("a keeper knows the Leases that the release's keeper stored in leases.json") {
  WidgetSite site;
  const auto binary = site.directory() + "/leasekeeper";
  must_run({"ln", "-s", old_binary(), binary});
  auto options = proxied(widget_operator(site), Form::sidecar);
  options.binary = binary;
  Replica a(site, "a", options);
  a.await_run(1);
  a.container().signal(SIGKILL);
  a.keeper().signal(SIGKILL);
  must_run({"ln", "-sf", built("leasekeeper"), binary});
  a.start_keeper();
  EVENTUALLY(a.status()["leases"].items().size() == 1);
  CHECK(a.status()["leases"].items()[0]["state"].text() == "kept");
}

TEST_CASE("replicas of the two take turns to restart") {
  Site site(shared_api());
  site.grant({"", "configmaps", {"list", "watch"}});
  const auto deaf = widget_operator(site, {"--stand-in=deaf", "--bare", "--survives-loss"});
  const Words flags{"--stuck-after=3s", "--drain-time=4s"};
  const Replica old(site, "old", proxied_by(old_binary(), deaf, flags));
  const Replica today(site, "today", proxied(deaf, Form::wrapper, flags));
  for (const Replica* replica : {&old, &today}) replica->await_run(1);  // Its watch is open.
  EVENTUALLY(old.ready() && today.ready() && !site.holder().empty());

  // Go takes in 4 MiB of a stream that is not read.
  const auto map =
      R"({"metadata":{"generateName":"big-"},"data":{"a":")" + std::string(900 << 10, 'x') + R"("}})";
  for (int count = 0; count < 7; ++count) site.api().create(site.path("configmaps"), map);
  site.api().remove(site.path("configmaps"));
  eventually(
      "both have been restarted",
      [&] {
        REQUIRE((old.ready() || today.ready() || old.ready()));
        return old.metric("leasekeeper_restarts_total", "stuck") > 0 &&
               today.metric("leasekeeper_restarts_total", "stuck") > 0;
      },
      2min);
}

TEST_CASE("in proxy mode the two share a Lease through cut-offs and a release, in both directions") {
  WidgetSite site;
  Replica old(site, "old", proxied_by(old_binary(), widget_operator(site)));
  old.await_run(1);
  Replica today(site, "today", proxied(widget_operator(site, {"--release"})));
  for (Replica* holder : {&old, &today, &old}) {
    const Replica* standby = holder == &old ? &today : &old;
    EVENTUALLY(standby->status()["holder"].text() == site.holder());
    const pid_t deposed = holder->await_controller();
    holder->proxy().refuse();
    standby->await_work();
    holder->proxy().heal();
    EVENTUALLY(!alive(deposed));
  }

  EVENTUALLY(old.status()["holder"].text() == site.holder());
  today.keeper().signal(SIGTERM);
  EVENTUALLY(!today.keeper().running());
  const Time released_at = now();
  old.await_work();
  // It does not take that release for tampering, after which it would wait for four durations.
  CHECK(now() - released_at < 3 * site.timings().lease_duration);
}

TEST_CASE("an elector that is only watched does not take a Lease that the release has stretched") {
  WidgetSite site;
  Replica old(site, "old", proxied_by(old_binary(), widget_operator(site), {"--max-lease-duration=16s"}));
  const Run first = old.await_run(1);
  const Replica today(site, "today", proxied({"sleep", "300"}));
  old.proxy().delay_replies(700ms);
  EVENTUALLY(old.decisions("Stretched") > 0);
  old.proxy().stall();

  // It counts by its own duration.
  const RelayAccess relay(today.relay_kubeconfig_path());
  const auto claim = [&] {
    const auto lease = fetch(relay.request("GET", site.lease_path())).json();
    return fetch(relay.request("PUT", site.lease_path(),
                               R"({"metadata":)" + lease["metadata"].dump() +
                                   R"(,"spec":{"holderIdentity":"today","leaseDurationSeconds":4}})"));
  };
  CHECK_SAFETY(claim().status == 409);
  EVENTUALLY(claim().ok());
  CHECK_SAFETY(stopped(first.pid()));
}

TEST_CASE("the two share a Lease through step-downs and cut-offs in both directions") {
  ExclusiveSite site;
  Replica old(site, "old", {.binary = old_binary()});
  old.await_run(1);
  Replica today(site, "today");
  EVENTUALLY(today.ready());

  check_says(on_lease(site, {"step-down"}), 0, "stepped down");
  today.await_run(1);
  EVENTUALLY(old.ready());
  check_says(on_lease_with(old_binary(), site, {"step-down"}), 0, "stepped down");
  old.await_run(2);

  for (Replica* holder : {&old, &today}) {
    const Replica* standby = holder == &old ? &today : &old;
    site.await_renewals(2);
    EVENTUALLY(standby->ready());
    holder->proxy().refuse();
    const Time cut_off = now();
    standby->await_work();
    // Neither takes the other's writes for tampering, after which it would wait for --max-lease-duration.
    CHECK(now() - cut_off < 3 * site.timings().lease_duration);
    holder->proxy().heal();
    EVENTUALLY(holder->state() == "stopped");
  }
}

TEST_CASE("a new revision gets its trial from a holder of the release") {
  Pair old({.binary = old_binary()});
  const Replica today(old.site, "today", {.flags = {"--revision", "new", "--min-ready-time", "1s"}});
  EVENTUALLY(today.ready());
  CHECK(today.leads());
}

TEST_CASE("every command keeps its flags and their defaults") {
  for (const auto& name : matches(must_run({old_binary(), "--help"}), R"(\n  ([a-z-]+)  )")) {
    CAPTURE(name);
    const auto flags = [&](const std::string& binary) {
      auto help = must_run({binary, name, "--help"});
      auto found = matches(help, R"(\n +(?:-\w, )?(--[a-z-]+))");
      found.merge(matches(help, R"(\n +(-\w, --[a-z-]+))"));
      RE2::GlobalReplace(&help, R"(\n +(?:-\w, )?--)", "\1");
      RE2::GlobalReplace(&help, R"(\s+)", " ");
      RE2::GlobalReplace(&help, R"(\x01([a-z-]+)[^\x01]*\(default: ([^ )]+)\))", "\2\\1=\\2\2");
      found.merge(matches(help, R"(\x02([^\x02]+)\x02)"));
      return found;
    };
    if (name != "completion") check_none_lost(flags(old_binary()), flags(built("leasekeeper")));
  }
}

TEST_CASE("the routes and metrics and status fields are all still there") {
  ExclusiveSite site;
  ExclusiveSite other_site;
  const Replica old(other_site, "old", {.binary = old_binary()});
  const Replica today(site, "today");
  EVENTUALLY(old.ready() && old.leads() && today.ready() && today.leads());
  for (const auto* path : {"/", "/healthz", "/readyz", "/leader", "/status", "/metrics"}) {
    CAPTURE(path);
    CHECK(today.get(path).status == old.get(path).status);
    if (const auto fields = paths_in(old.get(path).json()); !fields.empty())
      check_none_lost(fields, paths_in(today.get(path).json()));
  }
  for (const auto* path : {"/", "/status"}) CHECK_FALSE(paths_in(old.get(path).json()).empty());
  const auto series = [](const Replica& replica) {
    auto page = replica.get("/metrics").body;
    RE2::GlobalReplace(&page, R"re((lease|version)="[^"]*")re", "\\1");
    return matches(page, R"(\n([a-z]\S+) )");
  };
  check_none_lost(series(old), series(today));
  check_none_lost(paths_in(Json::parse(on_lease_with(old_binary(), site, {"status", "-o", "json"}).output)),
                  paths_in(Json::parse(on_lease(site, {"status", "-o", "json"}).output)));
}

TEST_CASE("so are those of proxy mode") {
  WidgetSite site, other_site;
  const Replica old(other_site, "old", proxied_by(old_binary(), widget_operator(other_site)));
  const Replica today(site, "today", proxied(widget_operator(site)));
  EVENTUALLY(old.leads() && today.leads());
  check_none_lost(paths_in(old.status()), paths_in(today.status()));
  CHECK(today.status()["protected"].boolean() == true);
}

TEST_CASE("the chart takes the release's values and renders all that it did") {
  const Words everything = {"--set=fence.enabled=true,alerts.enabled=true,podMonitor.enabled=true",
                            "--set=dashboard.enabled=true,podSelector.app=web"};
  for (const auto& values : {Words{"--values=" + released("examples/wrap-values.yaml")},
                             Words{"--values=" + released("examples/support-values.yaml")} + everything}) {
    const auto render = [&](const std::string& chart) {
      const Words all_defaults = {"--values=" + released("charts/leasekeeper/values.yaml")};
      const auto text = must_run(Words{"helm", "template", "web", chart} + all_defaults + values);
      return matches(text, R"re((\nkind: \w+|alert: \w+|"--[^"]+"))re");
    };
    check_none_lost(render(released("charts/leasekeeper")), render("charts/leasekeeper"));
  }
}

}  // namespace
}  // namespace leasekeeper::support
