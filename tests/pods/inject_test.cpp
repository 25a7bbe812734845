#include "pods/release.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

TEST_CASE("a workload injected by Helm's post-renderer elects one controller, restarts it and hands over") {
  Release release;
  release.helm({"install", "controller", "tests/pods/plain-chart", "--post-renderer=leasekeeper",
                "--post-renderer-args=--lease=controller", "--post-renderer-args=--probe-interval=2s"});
  release.await_rollout();
  const auto first = release.await_leader();
  REQUIRE(release.runs().size() == 1);

  release.tell("health=fail");
  EVENTUALLY(release.runs().size() == 2);
  REQUIRE(release.runs()[1].start.reason == "stuck");
  REQUIRE(release.pod(first.name()).restarts("controller") == 0);

  release.kubectl({"delete", "pod", first.name()});
  release.await_rollout();
  REQUIRE(release.await_leader().name() != first.name());
  REQUIRE(release.overlaps() == "");
}
