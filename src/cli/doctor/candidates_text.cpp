// The controllers that have no keeper, for people and as JSON.
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/string_tools.h"
#include "cli/doctor/candidates.h"
#include "cli/terminal.h"
#include "inject/object.h"

namespace leasekeeper::cli::doctor {
namespace {

std::string shell_word(std::string text) {
  if (RE2::FullMatch(text, R"([\w./:@=-]+)")) return text;
  RE2::GlobalReplace(&text, "'", R"('\\'')");
  return "'" + text + "'";
}

// Empty where the label would not do.
std::string label_command(const Candidate& candidate, const kube::ClusterChoice& cluster) {
  if (!candidate.workload || !candidate.why_not.empty()) return "";
  const auto& [namespace_name, kind, name] = *candidate.workload;
  std::vector<std::string> words{"kubectl"};
  if (!cluster.kubeconfig.empty()) words.push_back("--kubeconfig=" + cluster.kubeconfig);
  if (!cluster.context.empty()) words.push_back("--context=" + cluster.context);
  words.insert(words.end(),
               {"patch", lower_case(kind), name, "-n", namespace_name, "-p",
                fmt::format(R"({{"spec":{{"template":{{"metadata":{{"labels":{{"{}":"true"}}}}}}}}}})",
                            inject::inject_label)});
  for (auto& word : words) word = shell_word(word);
  return fmt::to_string(fmt::join(words, " "));
}

std::string id_of(const Workload& workload) { return workload.kind + "/" + workload.name; }

}  // namespace

std::string candidates_text(const std::vector<Candidate>& candidates, const kube::ClusterChoice& cluster) {
  if (candidates.empty()) return "";
  std::vector<Row> rows;
  std::string commands, reasons;
  for (const auto& candidate : candidates) {
    const auto& workload = candidate.workload;
    rows.push_back({{workload ? workload->namespace_name : ""},
                    {workload ? id_of(*workload) : ""},
                    {workload ? std::to_string(candidate.restarts) : "",
                     candidate.restarts > 0 ? Colour::yellow : Colour::none},
                    {std::to_string(candidate.leader_changes)},
                    {fmt::to_string(fmt::join(candidate.leases, ","))}});
    if (candidate.why_not.empty()) {
      commands += "  " + paint({label_command(candidate, cluster)}) + "\n";
    } else {
      const auto who = workload ? id_of(*workload) + " in " + workload->namespace_name
                                : "Lease " + candidate.leases.front();
      reasons += "  " + paint({who + ": " + candidate.why_not}) + "\n";
    }
  }
  auto text =
      "Controllers with no keeper, those with most restarts first:\n" +
      format_table({"NAMESPACE", "WORKLOAD", "RESTARTS", "LEADER CHANGES", "LEASES"}, std::move(rows));
  if (!commands.empty()) {
    text +=
        "\nTo give one a keeper, install the chart with injector.enabled=true, and add the label. That "
        "rolls its pods:\n" +
        commands;
  }
  if (!reasons.empty()) text += "\nNo command is given for these:\n" + reasons;
  return text + "\n";
}

std::string candidates_json(const std::vector<Candidate>& candidates, const kube::ClusterChoice& cluster) {
  std::vector<std::string> objects;
  for (const auto& candidate : candidates) {
    const auto& workload = candidate.workload;
    auto leases = candidate.leases;
    for (auto& lease : leases) lease = json_quote(lease);
    objects.push_back(fmt::format(
        R"({{"namespace":{},"workload":{},"leases":[{}],"restarts":{},"leaderChanges":{},"command":{},"whyNot":{}}})",
        json_or_null(workload ? workload->namespace_name : ""),
        json_or_null(workload ? id_of(*workload) : ""), fmt::join(leases, ","),
        workload ? std::to_string(candidate.restarts) : "null", candidate.leader_changes,
        json_or_null(label_command(candidate, cluster)), json_or_null(candidate.why_not)));
  }
  return fmt::format("[{}]", fmt::join(objects, ","));
}

}  // namespace leasekeeper::cli::doctor
