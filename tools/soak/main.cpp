// Seeded chaos on real parts. docs/benchmark.md has the method.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>

#include "cli/flags.h"
#include "soak/report.h"
#include "support/files.h"
#include "support/scratch.h"

namespace leasekeeper::soak {
namespace {

using namespace support;

constexpr int most_worlds = 32;

const cli::Flags flags = {
    {"seed", "NUMBER", "", "Decides the faults, their order and their lengths (default: a random one)"},
    {"faults", "COUNT", "1000", "How many to inflict, besides those of the control plane"},
    {"worlds", "COUNT", "6", "How many sets of five replicas share the faults, side by side"},
    {"calm", "DURATION", "30s", "The mean time between two faults of the control plane"},
    {"mode", "exclusive|proxy", "exclusive", "The keepers' mode; proxy mode runs the test operator"},
    {"binary", "FILE", "", "The leasekeeper to try (default: this build's)"},
    {"help", "", "", "Show this"},
};

int soak(const cli::Arguments& arguments) {
  const int faults = arguments.count("faults");
  const int count = arguments.count("worlds");
  if (count < 1 || count > most_worlds)
    arguments.reject("worlds", fmt::format("choose 1 to {}", most_worlds));
  const Duration calm = arguments.duration("calm");
  const std::uint32_t seed =
      arguments.given("seed") ? arguments.count("seed") : std::random_device()() % 1'000'000;
  // A copy, so that a build in the meantime changes nothing.
  const auto binary =
      copy_program(arguments.given("binary") ? arguments.text("binary") : built("leasekeeper"),
                   scratch_directory("binary"));

  fmt::print("Seed {}: {} faults in {} worlds of five replicas\n", seed, faults, count);
  const Time began = now();
  Cluster cluster;
  const std::jthread witness([&](const std::stop_token& stop) { cluster.witness_stalls(stop); });
  Progress progress;
  std::vector<std::future<WorldResult>> running;
  for (int world = 0; world < count; ++world) {
    const Plan plan{seed, static_cast<std::uint32_t>(world), (faults + world) / count, binary,
                    arguments.text("mode") == "proxy"};
    running.push_back(std::async(std::launch::async, run_world, std::ref(cluster), plan, std::ref(progress)));
  }
  const auto finished = [&] {
    return std::all_of(running.begin(), running.end(),
                       [](const auto& world) { return world.wait_for(0s) == std::future_status::ready; });
  };

  Random random(seed);
  while (!within(between(random, calm / 2, calm * 3 / 2), finished)) {
    if (progress.worlds_started == count) cluster.inflict(random);
    fmt::print("{:5}s  {} of {} faults\n", (now() - began) / 1s, progress.faults.load(), faults);
  }

  std::vector<WorldResult> worlds;
  worlds.reserve(running.size());
  for (auto& world : running) worlds.push_back(world.get());
  const bool passed = report(worlds, cluster.disturbances());
  fmt::print("\nSeed {} {} in {}s.\n", seed, passed ? "passed" : "FAILED", (now() - began) / 1s);
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace leasekeeper::soak

int main(int argc, char** argv) {
  using namespace leasekeeper;
  return support::run_tidily(support::Logs::hide, [&] {
    const cli::Arguments arguments(soak::flags, {argv + 1, argv + argc}, cli::Arguments::Variables::ignore);
    if (!arguments.operands().empty()) throw cli::UsageError("the soak takes only flags: --help lists them");
    if (!arguments.is_on("help")) return soak::soak(arguments);
    fmt::print("{}", cli::flags_help("./dev soak [FLAG...]", "Seeded chaos on real parts.", soak::flags));
    return 0;
  });
}
