#include "soak/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/files.h"
#include "support/wall_clock.h"

namespace leasekeeper::soak {
namespace {

using namespace support;

constexpr std::size_t most_shown = 3;  // of each kind of finding, in each world

template <typename Item>
void append(std::vector<Item>& all, const std::vector<Item>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

// The faults, the tenures and the keepers' logs, merged by time.
void show_surroundings(const WorldResult& world, const Disturbances& disturbances, Span span) {
  span = {span.from - 3 * timings.lease_duration, std::min(span.to, span.from + recovery_limit) + 1s};
  std::multimap<WallTime, std::string> story;
  const auto tell = [&](const Span& when, const std::string& what) {
    if (!when.meets(span)) return;
    story.emplace(on_the_wall(when.from), "BEGINS " + what);
    story.emplace(on_the_wall(when.to), "ENDS " + what);
  };
  for (const auto& fault : disturbances) tell(fault.span, fmt::format("{} ({})", fault.name, fault.victim));
  for (const auto& tenure : world.history.tenures()) {
    tell(tenure.span, fmt::format("the work of pid {} ({})", tenure.pid, tenure.replica));
  }
  const WallTime from = on_the_wall(span.from);
  for (const auto& path : files_under(world.directory)) {
    if (!path.ends_with(".log")) continue;
    for (const auto& line : lines(contents(path))) {
      const auto space = std::min(line.find(' '), line.size());
      const auto time = parse_time(line.substr(0, space));
      if (!time || *time < from || *time > from + span.length()) continue;
      story.emplace(*time, path.substr(world.directory.size() + 1) + line.substr(space, 200));
    }
  }
  for (const auto& [time, text] : story) fmt::print("    {} {}\n", format_time(time).substr(11, 12), text);
}

void show_findings(const WorldResult& world, const Disturbances& disturbances, const std::string& kind,
                   const Findings& findings) {
  for (std::size_t i = 0; i < findings.size(); ++i) {
    fmt::print("{} in {}: {}\n", kind, world.directory, findings[i].what);
    if (i < most_shown) show_surroundings(world, disturbances, findings[i].span);
  }
}

std::string summarise(std::vector<Duration> durations) {
  if (durations.empty()) return "0";
  std::sort(durations.begin(), durations.end());
  return fmt::format("{} (median {}, longest {})", durations.size(),
                     format_duration(durations[durations.size() / 2]), format_duration(durations.back()));
}

void show_faults(const Disturbances& disturbances) {
  std::map<std::string, int> counts;
  for (const auto& disturbance : disturbances) ++counts[disturbance.name];
  const int stalls = counts[Cluster::machine_stall];
  counts.erase(Cluster::machine_stall);
  counts.erase(roll_call);

  int total = 0;
  fmt::print("\n| Fault | Times |\n| --- | --- |\n");
  for (const auto& [name, count] : counts) {
    fmt::print("| {} | {} |\n", name, count);
    total += count;
  }
  fmt::print("| all | {} |\n\nUnplanned stalls of the machine: {}\n", total, stalls);
}

void show_counts(const std::vector<WorldResult>& worlds, const Verdict& verdict) {
  int started = 0;
  int by_client_go = 0;
  int resumes = 0;
  for (const auto& world : worlds) {
    for (const auto& tenure : world.history.tenures()) {
      ++(tenure.replica == client_go ? by_client_go : started);
      if (tenure.replica != client_go) resumes += tenure.resumes;
    }
  }
  const auto row = [](const char* name, const auto& value) { fmt::print("| {} | {} |\n", name, value); };
  fmt::print("\n| From the record of work | Count |\n| --- | --- |\n");
  row("Overlaps", verdict.overlaps.size());
  row("Needless restarts", verdict.needless_restarts.size());
  row("Failures to recover", verdict.failures_to_recover.size());
  row("Controllers that leasekeeper started", started);
  row("Gaps in the work that ended with the same process carrying on", resumes);
  row("Gaps in the work, and the time to recover", summarise(verdict.recoveries));
  row("Terms of client-go", by_client_go);
  row("client-go took the Lease after an outage that hit every keeper", verdict.lost_to_client_go);
  row("client-go worked on after its Lease had run out", summarise(verdict.client_go_overruns));
  row("It then released its successor's Lease", verdict.released_by_client_go);
  row("Terms that a restore hid from a leader that was cut off before the backup", verdict.erased_terms);
}

bool show_usage(const std::vector<WorldResult>& worlds) {
  bool flat = true;
  fmt::print("\n| Process | KiB early | late | peak | Descriptors early | late | peak | Flat |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- | --- | --- |\n");
  for (const auto& [name, trend] :
       {std::pair{"keeper", &WorldResult::keeper}, {"shim", &WorldResult::shim}}) {
    for (std::size_t i = 0; i < worlds.size(); ++i) {
      const UsageTrend& usage = worlds[i].*trend;
      const char* verdict = !usage.is_long_enough() ? "too short to tell" : usage.is_flat() ? "yes" : "NO";
      fmt::print("| {} {} | {} | {} | {} | {} | {} | {} | {} |\n", name, i + 1, usage.early().memory_kib,
                 usage.late().memory_kib, usage.peak().memory_kib, usage.early().descriptors,
                 usage.late().descriptors, usage.peak().descriptors, verdict);
      flat &= !usage.is_long_enough() || usage.is_flat();
    }
  }
  return flat;
}

}  // namespace

bool report(const std::vector<WorldResult>& worlds, const Disturbances& of_cluster) {
  Verdict total;
  Findings errors;
  Disturbances all = of_cluster;
  for (const auto& world : worlds) {
    Disturbances felt = of_cluster;
    append(felt, world.disturbances);
    const Verdict verdict = check(world.history, felt, timings, world.end);
    show_findings(world, felt, "ERROR", world.errors);
    show_findings(world, felt, "OVERLAP", verdict.overlaps);
    show_findings(world, felt, "NEEDLESS RESTART", verdict.needless_restarts);
    show_findings(world, felt, "FAILURE TO RECOVER", verdict.failures_to_recover);

    append(all, world.disturbances);
    append(errors, world.errors);
    append(total.overlaps, verdict.overlaps);
    append(total.needless_restarts, verdict.needless_restarts);
    append(total.failures_to_recover, verdict.failures_to_recover);
    append(total.client_go_overruns, verdict.client_go_overruns);
    append(total.recoveries, verdict.recoveries);
    total.released_by_client_go += verdict.released_by_client_go;
    total.erased_terms += verdict.erased_terms;
    total.lost_to_client_go += verdict.lost_to_client_go;
  }
  show_faults(all);
  show_counts(worlds, total);
  return show_usage(worlds) && errors.empty() && total.overlaps.empty() && total.needless_restarts.empty() &&
         total.failures_to_recover.empty();
}

}  // namespace leasekeeper::soak
