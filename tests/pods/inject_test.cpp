#include "pods/release.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

TEST_CASE(
    "a workload injected by Helm's post-renderer elects one controller, restarts it, hands over and stalls a "
    "bad rollout") {
  Release release;
  release.helm({"install", "controller", "tests/pods/plain-chart", "--post-renderer=leasekeeper",
                "--post-renderer-args=--lease=controller", "--post-renderer-args=--probe-interval=2s",
                "--post-renderer-args=--min-ready-time=2s", "--post-renderer-args=--lease-duration=6s",
                "--post-renderer-args=--renew-deadline=4s", "--post-renderer-args=--retry-period=1s"});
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

  release.require_rollout_stalls([&] {
    release.kubectl(
        {"patch", "deployment/controller", "--type=json",
         R"(--patch=[{"op":"replace","path":"/spec/template/spec/containers/0/args","value":["broken"]}])"});
  });
  REQUIRE(release.overlaps() == "");
}
