// Faults that come and go, beside a stock elector, and what the keeper says of them afterwards.

#include "simulation/scenario.h"

namespace leasekeeper::simulation {
namespace {

Machine& start(Cluster& cluster) {
  cluster.settings.guard.mode = Mode::proxy;
  return cluster.start(1);
}

struct Led {
  Duration time{};
  Duration longest_gap{};
};

// A process that exits is back in a second, which is kinder to stock than any kubelet.
Led under_periodic_fault(std::uint64_t seed, bool has_keeper, const Weather& fault, Duration period,
                         Duration open, Duration phase) {
  constexpr Duration tick = 100ms;
  Cluster cluster(seed);
  cluster.has_keepers = has_keeper;
  auto& machine = start(cluster);
  await_write(cluster);
  Led led;
  Duration gap{};
  bool was_open = true;
  for (Duration time{}; time < 2min; time += tick) {
    const bool is_open = (time + phase) % period < open;
    if (std::exchange(was_open, is_open) != is_open) machine.line.set(is_open ? Weather{} : fault);
    cluster.world.run_for(tick);
    led.time += machine.works() ? tick : 0s;
    gap = machine.works() ? 0s : gap + tick;
    led.longest_gap = std::max(led.longest_gap, gap);
  }
  return led;
}

TEST_CASE("pressure: over the period, phase and duty of a fault, the keeper leads as much as stock") {
  for (const Weather& fault : {Weather{.refused = true}, Weather{.stalled = true}}) {
    for (const Duration period : {3000ms, 4000ms, 6000ms, 8000ms, 9300ms, 10000ms, 14000ms, 20000ms}) {
      Duration stock{}, kept{};
      for (const Duration open : {500ms, 1000ms, 2500ms}) {
        for (const auto seed : seeds(6)) {
          const Duration phase = World(seed).between(0s, period);
          stock += under_periodic_fault(seed, false, fault, period, open, phase).time;
          kept += under_periodic_fault(seed, true, fault, period, open, phase).time;
        }
      }
      // A permit ends a retry period before stock gives up. A stall of just that length pauses only the
      // keeper's twin.
      const bool is_between = fault.stalled && period > 8s && period <= 12s;
      INFO("refused ", fault.refused, ", period ", period / 1ms);
      CHECK(kept / 1s >= stock * (is_between ? 97 : 100) / 100 / 1s);
    }
  }
}

TEST_CASE("pressure: a link that opens for one second in ten, just when stock tries, is used each time") {
  for (const auto seed : seeds(20)) {
    const auto longest_gap = [&](bool has_keeper) {
      return under_periodic_fault(seed, has_keeper, {.refused = true}, 10s, 1s, 300ms).longest_gap / 1ms;
    };
    INFO("seed ", seed);
    CHECK(longest_gap(false) == 0);
    CHECK(longest_gap(true) <= 2000);
  }
}

std::vector<Interruption> on_lease(const Cluster& cluster) {
  return Interruption::read(cluster.api.lease.lease()->annotations);
}

SCENARIO(
    "pressure: a pause is put down to its cause, and a restart counts as spared only if stock would have "
    "exited") {
  const auto [weather, cause] =
      cluster.world.one_of<std::pair<Weather, std::string>>({{{.refused = true}, "away"},
                                                             {{.stalled = true}, "away"},
                                                             {{.throttled = 100}, "throttled"},
                                                             {{.denied = true}, "refused"}});
  const Duration length = cluster.world.between(11s, 30s);
  Cluster stock(1);
  stock.has_keepers = false;
  for (Cluster* twin : {&stock, &cluster}) {
    start(*twin);
    await_write(*twin);
    twin->world.run_for(100ms);
    twin->endure(weather, length);
    twin->world.run_for(30s);
  }
  REQUIRE(on_lease(cluster).size() == 1);
  const auto pause = on_lease(cluster)[0];
  CHECK(std::tie(pause.kind, pause.cause, pause.outcome) == std::tuple("pause", cause, "resumed"));
  CHECK(abs(pause.length - (length - 10s)) / 1ms <= 4000);
  if (pause.spared_restart) CHECK(stock.starts() == 2);
  if (length > 20s) CHECK(pause.spared_restart);
}

SCENARIO("pressure: a requested restart is told of too, and spares nothing") {
  auto& machine = start(cluster);
  cluster.annotate(annotation::restart, "0:now");
  EVENTUALLY(cluster, machine.shim.starts.size() == 2 && !on_lease(cluster).empty(), 1min);
  const auto restart = on_lease(cluster).back();
  CHECK(std::tie(restart.kind, restart.cause, restart.outcome) ==
        std::tuple("restart", "requested", "restarted"));
  CHECK_FALSE(restart.spared_restart);
}

}  // namespace
}  // namespace leasekeeper::simulation
