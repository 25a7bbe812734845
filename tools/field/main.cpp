// Real programs, each beside itself with no keeper, through the same faults. docs/field.md has the method.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <set>

#include "base/file.h"
#include "cli/flags.h"
#include "field/kubelet.h"
#include "field/lane.h"
#include "support/files.h"
#include "support/scratch.h"

namespace leasekeeper::field {
namespace {

const cli::Flags flags = {
    {.name = "fault", .value_name = "NAME", .help = "Only this fault. Repeatable.", .repeatable = true},
    {"binary", "FILE", "", "The leasekeeper to try, except on the kubelet (default: this build's)"},
    {"results", "FILE", "build/field.jsonl", "Where each result is written as it comes"},
    {"append", "", "", "Keep the results in that file. Those that are measured again count as reruns."},
    {"report", "", "", "Only print the table of that file"},
    {"help", "", "", "Show this"},
};

// The stages of a run, which scripts/field.sh starts each in its own namespaces.
std::string stage() { return environment("FIELD_STAGE"); }

bool has(const Words& words, const std::string& word) { return std::ranges::count(words, word) > 0; }

Words program_names() {
  Words names;
  for (const Program* program : all_programs()) names.push_back(program->name);
  return names;
}

Words fault_names() {
  Words names;
  for (const auto& fault : troubles()) names.push_back(fault.name);
  return names + Words{"kubelet"};
}

std::string joined(const Words& words) {
  std::string text;
  for (const auto& word : words) text += " " + word;
  return text;
}

Words choose(const Words& given, const Words& known, const std::string& what) {
  for (const auto& name : given) {
    if (!has(known, name))
      throw cli::UsageError(fmt::format("no {} is named {}. There are:{}", what, name, joined(known)));
  }
  return given.empty() ? known : given;
}

// Those that are named and wanted, and what they need.
Programs programs_for(const Words& names, const std::function<bool(const Program&)>& is_wanted) {
  Words chosen;
  for (const Program* program : all_programs()) {
    if (has(names, program->name) && is_wanted(*program))
      chosen = chosen + Words{program->name, program->needs};
  }
  auto programs = all_programs();
  std::erase_if(programs, [&](const Program* program) { return !has(chosen, program->name); });
  return programs;
}

std::vector<Lane> plan(const Words& programs, const Words& faults) {
  std::map<int, Lane> by_number;
  for (const auto& fault : troubles()) {
    if (has(faults, fault.name) && !programs_for(programs, fault.applies).empty())
      by_number[fault.lane].faults.push_back(&fault);
  }
  std::vector<Lane> lanes;
  for (auto& entry : by_number) {
    Lane& lane = entry.second;
    lane.programs = programs_for(programs, [&](const Program& program) {
      return std::ranges::any_of(lane.faults, [&](const Trouble* fault) { return fault->applies(program); });
    });
    lanes.push_back(lane);
  }
  return lanes;
}

bool run_lanes(const std::vector<Lane>& lanes, const std::string& binary, const Recorder& record) {
  std::latch started(2 * std::ssize(lanes));
  const auto run_side = [&](const Lane& lane, const std::string& keeper, std::barrier<>& twins) {
    try {
      run_lane(lane, keeper, started, twins, record);
      return true;
    } catch (const std::exception& error) {
      fmt::print("failed: the {} side of the lane that begins with {} broke off: {}\n",
                 keeper.empty() ? "stock" : "keeper's", lane.faults[0]->name, error.what());
      twins.arrive_and_drop();
      return false;
    }
  };
  std::list<std::barrier<>> barriers;
  std::vector<std::future<bool>> sides;
  for (const auto& lane : lanes) {
    auto& twins = barriers.emplace_back(2);
    for (const auto& keeper : {binary, std::string()})
      sides.push_back(std::async(std::launch::async, run_side, std::cref(lane), keeper, std::ref(twins)));
  }
  return std::ranges::count_if(sides, [](auto& side) { return !side.get(); }) == 0;
}

int print_report(const std::string& file) {
  Words titles;
  for (const auto& fault : troubles()) titles.push_back(fault.title);
  const auto [text, passed] = report(from_lines(contents(file)), titles + kubelet_faults());
  fmt::print("{}", text);
  return passed ? 0 : 1;
}

int field(const cli::Arguments& arguments) {
  const auto programs = choose(arguments.operands(), program_names(), "program");
  const auto faults = choose(arguments.list("fault"), fault_names(), "fault");
  const auto& file = arguments.text("results");
  const auto lanes = plan(programs, faults);
  const auto on_kubelet = programs_for(
      programs, [&](const Program& program) { return program.on_kubelet && has(faults, "kubelet"); });
  const Recorder record = [&](const Result& result) {
    append_file(file, to_line(result));
    fmt::print("{}", to_line(result));
  };

  if (stage() == "plan") {
    if (arguments.is_on("report")) return 0;
    if (lanes.empty() && on_kubelet.empty())
      throw cli::UsageError("none of these faults is for these programs");
    if (!arguments.is_on("append")) write_file(file, "");
    fmt::print("{} {}\n", lanes.empty() ? "" : "lanes", on_kubelet.empty() ? "" : "kubelet");
    return 0;
  }
  if (stage() == "lanes") {
    // A copy, so that a build in the meantime changes nothing.
    const auto binary =
        copy_program(arguments.given("binary") ? arguments.text("binary") : built("leasekeeper"),
                     scratch_directory("binary"));
    return run_lanes(lanes, binary, record) ? 0 : 1;
  }
  if (stage() != "kubelet") return print_report(file);
  run_on_kubelet(Api(environment("NODE_DIR")), on_kubelet, record);
  return 0;
}

}  // namespace
}  // namespace leasekeeper::field

int main(int argc, char** argv) {
  using namespace leasekeeper;
  return support::run_tidily(support::Logs::hide, [&] {
    const cli::Arguments arguments(field::flags, {argv + 1, argv + argc}, cli::Arguments::Variables::ignore);
    if (!arguments.is_on("help")) return field::field(arguments);
    fmt::print(
        "{}\nPrograms:{}\nFaults:{}\n",
        cli::flags_help("./dev field [FLAG...] [PROGRAM...]",
                        "Real programs, with and without a keeper, through the same faults.", field::flags),
        field::joined(field::program_names()), field::joined(field::fault_names()));
    return 0;
  });
}
