#include "field/lane.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leasekeeper::field {
namespace {

// What a workload had counted when the last fault's results were recorded.
struct Counted {
  int restarts = 0;
  Duration unserved{};
  Duration overlap{};
  std::atomic<Duration> overrun{};  // in this fault
  Result result;
};

bool serves_with_expired_lease(Workload& workload) {
  auto& site = workload.stage().site();
  const auto leases = Json::parse(fetch(site.api().request("GET", site.leases_path())).body)["items"].items();
  if (leases.empty()) return false;
  const auto renewed_at = parse_time(leases[0]["spec"]["renewTime"].text());
  const auto duration = leases[0]["spec"]["leaseDurationSeconds"].integer().value_or(0) * 1s;
  return renewed_at && *renewed_at + duration < std::chrono::system_clock::now() && workload.serves();
}

void go_through(World& world, const Trouble& fault, bool has_keeper,
                std::map<const Program*, Counted>& counts, const Recorder& record) {
  world.each([&](Workload& workload) { counts.at(&workload.program()).unserved = workload.unserved(); });
  std::vector<std::jthread> checks;
  std::mutex mutex;
  world.each([&](Workload& workload) {
    if (!workload.program().only_leader_serves) return;
    auto& overrun = counts.at(&workload.program()).overrun;
    overrun = 0s;
    const std::lock_guard lock(mutex);
    checks.push_back(
        time_while(overrun, 1s, [&] { return world.is_cut_off() && serves_with_expired_lease(workload); }));
  });
  fault.inflict(world);
  // Work piles up during an outage. After a fault of one instant, it is asked for on the clock.
  const bool is_outage = world.is_cut_off();
  is_outage ? world.ask() : world.begin_round();
  world.heal();
  const Time end = now();
  world.each([&](Workload& workload) {
    if (!is_outage) world.ask(workload);
    const auto recovery = world.await_job(workload, end, fault.patience);
    auto& result = counts.at(&workload.program()).result = {.program = workload.program().name,
                                                            .fault = fault.title,
                                                            .has_keeper = has_keeper,
                                                            .allows_restarts = fault.allows_restarts,
                                                            .noise = workload.program().noise};
    if (recovery) result.recovery = to_seconds(*recovery);
  });

  fault.tidy(world);
  world.each([&](Workload& workload) {
    Counted& counted = counts.at(&workload.program());
    if (workload.program().serves.port != 0)
      counted.result.unserved = to_seconds(workload.unserved() - counted.unserved);
    // As a person would, so that the next fault starts from health.
    if (!counted.result.recovery) workload.replace_all();
  });

  const auto record_all = [&] {
    world.each([&](Workload& workload) {
      Counted& counted = counts.at(&workload.program());
      Result& result = counted.result;
      const int restarts = workload.restarts();
      const Duration overlap = workload.overlap();
      result.restarts = restarts - std::exchange(counted.restarts, restarts);
      result.overlap = to_seconds(overlap - std::exchange(counted.overlap, overlap));
      result.overrun = to_seconds(counted.overrun);
      result.breach = workload.job().breach();
      // Harm to a bystander is recorded too.
      if (fault.applies(workload.program()) || result.restarts > 0 || result.overlap > 0 ||
          !result.recovery || !result.breach.empty())
        record(result);
    });
  };
  try {
    world.settle();
  } catch (const std::exception&) {
    record_all();
    throw;
  }
  record_all();
}

}  // namespace

void run_lane(const Lane& lane, const std::string& binary, std::latch& started, std::barrier<>& twins,
              const Recorder& record) {
  std::optional<World> world;
  try {
    static std::mutex one_at_a_time;
    {
      const std::lock_guard lock(one_at_a_time);
      world.emplace(lane.programs, binary);
    }
    world->settle();
  } catch (const std::exception&) {
    started.count_down();
    throw;
  }
  started.arrive_and_wait();

  std::map<const Program*, Counted> counts;
  for (const Program* program : lane.programs) counts[program];
  world->each([&](Workload& workload) {
    const int restarts = counts.at(&workload.program()).restarts = workload.restarts();
    if (restarts > 0)
      fmt::print("note: {} exited {} times before the first fault, {}\n", workload.program().name, restarts,
                 binary.empty() ? "stock" : "with a keeper");
  });
  for (const Trouble* fault : lane.faults) {
    twins.arrive_and_wait();
    go_through(*world, *fault, !binary.empty(), counts, record);
  }
}

}  // namespace leasekeeper::field
