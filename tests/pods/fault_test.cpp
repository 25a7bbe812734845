#include "pods/release.h"
#include "support/throttle.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

constexpr Duration longer_than_the_lease = default_timings.lease_duration + 2s;

// The first process still works, in the first term, and was resumed this often.
void require_same_controller(Release& release, const Pod& leader, int pauses) {
  REQUIRE(release.await_leader().name() == leader.name());
  REQUIRE(release.runs().size() == 1);
  REQUIRE(std::to_string(release.site().term()) == release.runs()[0].start.term);
  REQUIRE(release.runs()[0].count("SIGCONT") == pauses);
  REQUIRE(release.pod(leader.name()).restarts("controller") == 0);
}

}  // namespace

TEST_CASE(
    "through an API outage longer than the Lease, no container restarts and the controller keeps its PID") {
  Release release;
  release.install();
  const auto leader = release.await_leader();
  {
    const StoppedComponent outage("kube-apiserver");
    sleep_for(longer_than_the_lease);
    REQUIRE(leader.controller_state() == "paused");
  }
  require_same_controller(release, leader, 1);
  release.await_rollout();
  for (const auto& pod : release.pods())
    REQUIRE(pod.restarts("leasekeeper") + pod.restarts("controller") == 0);
}

TEST_CASE("killing the keeper's container costs the controller nothing") {
  Release release;
  // The permit has to cover the kubelet's restart, however loaded the machine is.
  release.install("keeper: {leaseDuration: 60s, renewDeadline: 55s}");
  const auto leader = release.await_leader();
  leader.signal("leasekeeper", SIGKILL);
  EVENTUALLY(release.pod(leader.name()).restarts("leasekeeper") == 1);
  release.site().await_renewals(2);
  require_same_controller(release, leader, 0);
}

TEST_CASE("deleting the pod of a paused controller does not wait out the grace period, or wake it") {
  Release release;
  release.install("replicaCount: 1");
  const auto leader = release.await_leader();
  release.site().revoke_all();
  EVENTUALLY(leader.controller_state() == "paused");
  const Time paused = now();

  release.kubectl({"delete", "pod", leader.name(), "--wait=false"});
  EVENTUALLY(!release.pod(leader.name()).object);
  REQUIRE((release.runs().at(0).last < paused));
}

TEST_CASE("a controller that spins under a tight CPU limit keeps its Lease") {
  Release release;
  release.install(R"(
controller:
  command: [sh, -c, 'for i in 1 2 3 4; do while :; do :; done & done; exec /test-controller /site/record']
  resources: {limits: {cpu: 100m}}
)");
  const auto leader = release.await_leader();
  THROUGHOUT(longer_than_the_lease, leader.controller_state() == "running");
  require_same_controller(release, leader, 0);

  const auto statistics = release.kubectl({"exec", leader.name(), "--", "sh", "-c",
                                           "cat /sys/fs/cgroup/cpu.stat || cat /sys/fs/cgroup/cpu/cpu.stat"});
  REQUIRE(contains(statistics, "nr_throttled "));
  REQUIRE_FALSE(contains(statistics, "nr_throttled 0"));
}

TEST_CASE("while the account's other requests are rejected, the FlowSchema lets renewals through") {
  Release release;
  release.install();
  const auto leader = release.await_leader();
  const Throttle throttle(release.site(), Throttle::Scope::everything);
  THROUGHOUT(longer_than_the_lease, leader.controller_state() == "running");
  require_same_controller(release, leader, 0);

  release.kubectl({"delete", "flowschema", "controller." + release.site().name_space()});
  EVENTUALLY(leader.controller_state() == "paused");
}

TEST_CASE("a stopped shim that is its container's command cannot leave the controller running") {
  Release release;
  release.install("keeper: {leaseDuration: 8s, renewDeadline: 5s, retryPeriod: 1s}");
  const auto leader = release.await_leader();
  const pid_t first = leader.first_process("controller");
  int held = 0;
  for (const pid_t pid : std::vector{first, children(first).at(0)}) {
    if (contains(contents("/proc/" + std::to_string(pid) + "/comm"), "leasekeeper"))
      held += ::kill(pid, SIGSTOP) + 1;
  }
  REQUIRE(held > 0);
  EVENTUALLY(release.runs().size() == 2);
  release.await_leader();
  REQUIRE(release.overlaps() == "");
  ::kill(first, SIGCONT);
  EVENTUALLY(release.pod(leader.name()).restarts("controller") == 1);
}
