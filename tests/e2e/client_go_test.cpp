// Sharing a Lease with kube-scheduler's own election, as during a rollout.
#include "support/client_go.h"
#include "e2e/e2e.h"
#include "support/control_plane.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("client-go: it follows leasekeeper and takes over on a release") {
  ExclusiveSite site;
  Replica a(site, "a");
  a.await_run(1);
  ClientGoCandidate rival(site, "client-go");
  THROUGHOUT(past_expiry, !rival.has_led());
  a.keeper().signal(SIGTERM);
  EVENTUALLY(rival.has_led());
  CHECK(a.runs().at(0).count("exit") == 1);
}

TEST_CASE("client-go: leasekeeper follows it and takes over when it dies") {
  ExclusiveSite site;
  ClientGoCandidate rival(site, "client-go");
  EVENTUALLY(rival.has_led());
  const auto term = site.term();
  const Replica a(site, "a");
  EVENTUALLY(a.get("/").json()["name"].text() == site.holder());
  THROUGHOUT(past_expiry, a.runs().empty());
  rival.process().signal(SIGKILL);
  CHECK(a.await_run(1).start.term == std::to_string(term + 1));
}

TEST_CASE("client-go: a cut-off controller is paused before it takes over") {
  ExclusiveSite site;
  Replica a(site, "a");
  const Run first = a.await_run(1);
  const ClientGoCandidate rival(site, "client-go");
  a.proxy().stall();
  EVENTUALLY(site.holder() != first.start.holder);
  CHECK(stopped(first.pid()));
  a.proxy().heal();
  EVENTUALLY(!alive(first.pid()));
  CHECK(a.runs().at(0).count("SIGCONT") == 0);
}

// It gives up at its deadline, and the read before its release waits for half as long again.
TEST_CASE("client-go: its late release of a Lease that it has lost lets no standby in") {
  ExclusiveSite site({.timings = {13s, 11500ms, 500ms}});
  ClientGoCandidate rival(site, "client-go");
  EVENTUALLY(rival.has_led());
  const ReplicaOptions options{.flags = {"--max-lease-duration", "13s"}};
  Replica a(site, "a", options);
  Replica b(site, "b", options);
  rival.proxy().stall();
  EVENTUALLY(!site.record().runs().empty());
  const Run first = site.record().runs().at(0);
  Replica& leader = first.start.replica == "a" ? a : b;
  const Replica& standby = first.start.replica == "a" ? b : a;
  leader.proxy().stall();
  rival.proxy().heal();
  EVENTUALLY(site.holder().empty());
  standby.await_run(1);
  CHECK(stopped(first.pid()));
}

TEST_CASE("client-go: a wrapped controller that still campaigns is reported with the remedy") {
  ExclusiveSite site;
  const Fd turn = await_turn_to_start(site.api());
  Replica a(site, "a", {.command = kube_scheduler(own_kubeconfig) + election_flags(site), .start = false});
  a.use_admin_token();
  a.start_keeper();
  CHECK(a.keeper().wait() == 1);
  CHECK(contains(a.log(), "turn its own election off"));
  CHECK(site.holder() == "");
}

}  // namespace
}  // namespace leasekeeper::support
