// leasekeeper beside client-go's elector, against a real API server. docs/benchmark.md has the method.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "bench/part.h"
#include "cli/flags.h"
#include "support/control_plane.h"
#include "support/files.h"
#include "support/scratch.h"

namespace leasekeeper::bench {
namespace {

using namespace support;
using Parts = std::vector<std::unique_ptr<Part>>;

const std::vector<std::pair<std::string, std::unique_ptr<Part> (*)()>> all_parts = {
    {"reconcile", reconcile},     {"relay", relay},       {"cache", cache},         {"watches", watches},
    {"connections", connections}, {"handover", handover}, {"takeover", takeover},   {"resume", resume},
    {"faults", faults},           {"requests", requests}, {"footprint", footprint}, {"rollout", rollout},
    {"growth", growth},           {"fleet", fleet},       {"leases", leases},
};

const cli::Flags flags = {
    {"binary", "FILE", "", "The leasekeeper to measure (default: the static one, which is built first)"},
    {"results", "DIR", "build/bench", "Where benchmark.md is written"},
    {"help", "", "", "Show this"},
};

std::string part_names() {
  std::string names;
  for (const auto& part : all_parts) names += (names.empty() ? "" : ", ") + part.first;
  return names;
}

Parts choose_parts(Words names) {
  const bool all = names.empty();
  Parts parts;
  for (const auto& [name, make] : all_parts) {
    if (std::erase(names, name) > 0 || all) parts.push_back(make());
  }
  if (!names.empty())
    throw cli::UsageError(fmt::format("no part is named {}: choose from {}", names[0], part_names()));
  return parts;
}

struct Task {
  Job job;
  const Part* part;
};

// Returns the parts that failed. A job has a thread to itself even when it runs alone, since its processes
// and connections end with that.
std::set<const Part*> run_jobs(const Parts& parts, const Setting& setting) {
  std::vector<Task> tasks;
  for (const auto& part : parts) {
    part->prepare(setting);
    for (const auto& job : part->jobs()) tasks.insert(tasks.end(), job.copies, {job, part.get()});
  }
  std::stable_sort(tasks.begin(), tasks.end(),
                   [](const Task& a, const Task& b) { return a.job.stage < b.job.stage; });

  const Time began = now();
  std::mutex mutex;
  std::set<const Part*> failed;
  int done = 0;
  const auto run = [&](const Task& task) {
    std::string failure;
    try {
      task.job.run(setting);
    } catch (const std::exception& error) {
      failure = fmt::format(" FAILED: {}", error.what());
    }
    const std::lock_guard lock(mutex);
    if (!failure.empty()) failed.insert(task.part);
    fmt::print("{:4}s  {:2} of {}  {}{}\n", (now() - began) / 1s, ++done, tasks.size(), task.job.name,
               failure);
  };
  for (auto next = tasks.begin(); next != tasks.end();) {
    const Job& first = next->job;
    std::vector<std::jthread> running;
    do {
      running.emplace_back(run, *next++);
    } while (first.stage != Stage::alone && next != tasks.end() && next->job.stage == first.stage);
    fmt::print("{:4}s  started {}\n", (now() - began) / 1s,
               running.size() == 1 ? first.name : fmt::format("{} jobs side by side", running.size()));
  }
  return failed;
}

// Hundreds of replicas need more descriptors than the usual soft limit.
void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "cannot raise the limit on descriptors");
}

int benchmark(const cli::Arguments& arguments) {
  const Parts parts = choose_parts(arguments.operands());
  const auto binary =
      copy_program(arguments.given("binary") ? arguments.text("binary") : built("leasekeeper-static"),
                   scratch_directory("binary"));
  const auto results = arguments.text("results");
  std::filesystem::create_directories(results);
  raise_descriptor_limit();

  fmt::print("Starting etcd and kube-apiserver on loopback. All parts together take about 25 minutes.\n");
  Audit audit;
  const ControlPlane control_plane(audit.api_server_flags());
  const auto failed = run_jobs(parts, {control_plane.api(), audit, binary});

  Report report;
  for (const auto& part : parts) {
    if (!failed.contains(part.get())) part->report(report);
  }
  fmt::print("\n{}\nWrote {}\n", markdown(report), write_file(results + "/benchmark.md", markdown(report)));
  if (!failed.empty()) throw std::runtime_error("the parts whose jobs failed are left out");
  return 0;
}

}  // namespace
}  // namespace leasekeeper::bench

int main(int argc, char** argv) {
  using namespace leasekeeper;
  return support::run_tidily(support::Logs::hide, [&] {
    const cli::Arguments arguments(bench::flags, {argv + 1, argv + argc}, cli::Arguments::Variables::ignore);
    if (!arguments.is_on("help")) return bench::benchmark(arguments);
    fmt::print("{}", cli::flags_help("./dev bench [FLAG...] [PART...]",
                                     "The parts: " + bench::part_names() + ".", bench::flags));
    return 0;
  });
}
