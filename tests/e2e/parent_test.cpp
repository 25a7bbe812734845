// In proxy mode with --share, a parent process replaces a keeper that fails.
#include <algorithm>

#include "e2e/commands.h"
#include "e2e/proxied.h"

namespace leasekeeper::support {
namespace {

const Words idle = {"sleep", "300"};

// The process below the parent, once it has replaced this many and has started.
pid_t await_keeper(Replica& replica, int restarts) {
  EVENTUALLY(replica.metric("leasekeeper_keeper_restarts_total") >= restarts && replica.state() != "absent" &&
             children(replica.keeper().pid()).size() == 1);
  return children(replica.keeper().pid()).at(0);
}

bool has_event(const Site& site, const std::string& reason, const std::string& text) {
  return std::ranges::any_of(events(site, reason),
                             [&](const Json& event) { return contains(event["message"].text(), text); });
}

TEST_CASE("parent: five crashes and a hang leave the same process leading, and fail no later request") {
  ProxiedPair pair(Form::sidecar, {}, {.timings = default_timings});
  pair.site.grant({"", "configmaps", {"create"}});
  const RelayAccess relay(pair.a.relay_kubeconfig_path());
  for (int crashes = 0; crashes < 5; ++crashes) {
    const pid_t keeper = await_keeper(pair.a, crashes);
    pair.site.await_renewals(2);
    ::kill(keeper, crashes % 2 == 0 ? SIGKILL : SIGALRM);
    EVENTUALLY(!alive(keeper));
    CHECK(fetch(relay.request("POST", pair.site.path("configmaps"), R"({"metadata":{"generateName":"a"}})"))
              .ok());
    CHECK(pair.a.get("/livez").ok());
  }
  ::kill(await_keeper(pair.a, 5), SIGSTOP);
  await_keeper(pair.a, 6);

  pair.check_undisturbed();
  CHECK(pair.a.metric("leasekeeper_pauses_total") == 0);
  // That counter starts again with each keeper.
  CHECK(lines_logged(pair.a, "Paused:") + lines_logged(pair.a, "is already paused") == 0);
  EVENTUALLY(has_event(pair.site, "KeeperFailed", "died of signal 14") &&
             has_event(pair.site, "KeeperFailed", "hung"));
}

TEST_CASE("parent: while no keeper starts, the kubelet's probes pass and all else says why") {
  Site site(shared_api());
  Replica a(site, "a", proxied(idle, Form::sidecar));
  const pid_t keeper = await_keeper(a, 0);
  const pid_t controller = a.await_controller();
  // A keeper counts as having worked once its relay has run.
  CHECK(fetch(RelayAccess(a.relay_kubeconfig_path()).request("GET", "/version")).ok());

  // The keeper cannot put its binary in the place of a directory.
  const auto binary = a.share() + "/leasekeeper";
  remove_tree(binary);
  make_directory(binary);
  ::kill(keeper, SIGKILL);
  const auto check_reported = [&] {
    EVENTUALLY(a.get("/metrics").status == 503);
    CHECK(contains(a.get("/status").body, "cannot copy this program"));
    THROUGHOUT(2s, a.get("/healthz").ok() && a.get("/livez").ok() && a.get("/paused").ok());
  };
  check_reported();
  EVENTUALLY(has_event(site, "KeeperFailed", "the keeper does not start"));
  a.start_keeper();  // as a new container
  check_reported();

  remove_tree(binary);
  await_keeper(a, 2);
  CHECK(a.controller_pid() == controller);
  a.container().signal(SIGTERM);
  a.container().wait();
  a.keeper().signal(SIGTERM);
  CHECK(a.keeper().wait() == 0);
}

TEST_CASE("parent: a keeper that fails before any has worked ends the run, with its error") {
  Site site(shared_api());
  auto options = proxied(idle, Form::sidecar);
  options.start = false;
  Replica a(site, "a", options);
  make_directory(a.share() + "/leasekeeper");
  a.start_keeper();
  CHECK(a.keeper().wait() == 1);
  CHECK(occurrences(a.log(), "cannot copy this program") == 1);
}

TEST_CASE("parent: a keeper is replaced before it reaches its container's memory limit") {
  Site site(shared_api());
  auto options = proxied(idle, Form::sidecar);
  options.environment["LEASEKEEPER_MEMORY_LIMIT"] = "400000";
  const Replica a(site, "a", options);
  EVENTUALLY(contains(a.log(), "near its container's memory limit") && contains(a.log(), "KeeperFailed"));
}

TEST_CASE(
    "with --fail-open, flags that contradict each other are named, and the controller elects by itself") {
  WidgetSite site;
  const Words flags{"--lease-duration=10s", "--renew-deadline=10s"};
  Replica a(site, "a", proxied(widget_operator(site), Form::sidecar, flags + Words{"--fail-open"}));
  a.await_work();
  EVENTUALLY(has_event(site, "Misconfigured", "only observes, because of --lease-duration \"10s\""));
  CHECK(a.status()["protected"].boolean() == false);
  CHECK(contains(a.status()["whyUnprotected"].text(), "one of its settings was refused"));
  EVENTUALLY(contains(on_lease(site, {"doctor"}, site.api().admin_token()).output, "mend the setting"));
  CHECK_FALSE(site.lease()["metadata"]["annotations"]["leasekeeper.io/reported-by"]);

  Replica strict(site, "strict", proxied(idle, Form::wrapper, flags));
  CHECK(strict.keeper().wait() == 2);
}

}  // namespace
}  // namespace leasekeeper::support
