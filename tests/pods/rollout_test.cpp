#include "pods/release.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

TEST_CASE("install, rollout restart, upgrade and uninstall each hand over, with no overlap") {
  // A Lease that was left to expire would outlast the test's patience.
  const std::string slow_to_stop = "controller: {args: [stop-delay=1s]}\n";
  Release release;
  release.install(slow_to_stop + "keeper: {leaseDuration: 10m, renewDeadline: 9m}");
  const auto first = release.await_leader();
  REQUIRE(release.pods().size() == 2);
  REQUIRE(release.runs().size() == 1);

  release.kubectl({"rollout", "restart", "deployment/controller"});
  release.await_rollout();
  const auto second = release.await_leader();
  REQUIRE(second.name() != first.name());

  release.install(slow_to_stop + "keeper: {leaseDuration: 35s, renewDeadline: 30s}");
  const auto last = release.await_leader();
  REQUIRE(last.name() != second.name());

  release.helm({"uninstall", "controller"});
  EVENTUALLY(release.pods().empty());
  REQUIRE(release.overlaps() == "");
  for (const auto& run : release.runs()) REQUIRE(run.count("SIGTERM") == 1);
  // The stated limit: Helm has removed the Role by the time the controller has stopped.
  REQUIRE(release.site().holder().starts_with(last.name()));
}

TEST_CASE("scaling to zero before an uninstall releases the Lease") {
  Release release;
  release.install("replicaCount: 1");
  release.await_leader();
  release.kubectl({"scale", "deployment/controller", "--replicas=0"});
  EVENTUALLY(release.pods().empty());
  release.helm({"uninstall", "controller"});
  REQUIRE(release.site().holder() == "");
}

TEST_CASE("a broken release stalls the rollout and shows its restarts, and a mended one rolls out") {
  const std::string timings =
      "keeper: {leaseDuration: 6s, renewDeadline: 4s, retryPeriod: 1s}\nminReadySeconds: 1\n";
  Release release;
  release.install(timings);
  release.require_rollout_stalls(
      [&] { release.upgrade_without_waiting(timings + "controller: {args: ['after=500ms:exit=2']}"); });
  release.install(timings + "controller: {args: [tick=25ms]}");
  release.await_leader();
  REQUIRE(release.overlaps() == "");
}

TEST_CASE("a controller moves from its own election to leasekeeper, and back, with no overlap") {
  Release release;
  const auto elector = lines(must_run({"which", "kube-controller-manager"})).at(0);
  copy_program(elector, release.site().directory());
  const auto under_leasekeeper = [&] {
    release.await_rollout();
    return release.site().record().runs(release.await_leader().name()).back().start.holder != "-";
  };

  release.helm({"install", "support", "charts/leasekeeper", "--set=serviceAccount.name=controller",
                "--set=lease.name=controller"});
  release.kubectl({"create", "--filename=tests/pods/own-election.yaml"});
  REQUIRE_FALSE(under_leasekeeper());

  release.kubectl({"replace", "--filename=-"},
                  release.helm({"template", "controller", "charts/leasekeeper",
                                "--values=tests/pods/values.yaml", "--show-only=templates/deployment.yaml"}));
  REQUIRE(under_leasekeeper());

  release.kubectl({"rollout", "undo", "deployment/controller"});
  REQUIRE_FALSE(under_leasekeeper());
  REQUIRE(release.overlaps() == "");
}
