#include "chart/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/file.h"
#include "cli/run_options.h"
#include "support/scratch.h"

namespace leasekeeper::support {

Finished helm_template(const Words& values, const std::string& name_space, const std::string& chart) {
  Words command{"helm", "template", "web", chart, "--namespace", name_space};
  for (const auto& text : values) {
    command.push_back("--values=" + write_file(scratch_directory("values") + "/values.yaml", text));
  }
  return run(command, {{"HOME", scratch_directory("home")}});
}

Rendered::Rendered(const Words& values, const std::string& name_space, const std::string& chart) {
  const auto result = helm_template(values, name_space, chart);
  if (result.status != 0) throw std::runtime_error(result.errors);
  text_ = result.output;
  for (const auto& document : YAML::LoadAll(text_)) {
    if (document.IsMap()) objects_.push_back(document);
  }
  if (std::ranges::count(kinds(), "Deployment") > 0) require_accepted_arguments();
}

void Rendered::require_accepted_arguments() const {
  const auto words = sidecar()["args"].as<Words>();
  REQUIRE(words.at(0) == "run");
  Words flags(words.begin() + 1, words.end());
  for (const auto& variable : sidecar()["env"]) {
    if (variable["name"].Scalar() == variable_name("attach")) {
      flags.push_back("--attach=" + variable["value"].Scalar());
    }
  }
  cli::read_run_options({cli::run_flags(), flags});
}

Words Rendered::kinds() const {
  Words kinds;
  for (const auto& object : objects_) kinds.push_back(object["kind"].Scalar());
  std::ranges::sort(kinds);
  return kinds;
}

YAML::Node Rendered::object(const std::string& kind) const {
  for (const auto& object : objects_) {
    if (object["kind"].Scalar() == kind) return object;
  }
  throw std::runtime_error("the chart made no " + kind);
}

std::string flag_in(const Words& arguments, const std::string& name) {
  for (const auto& word : arguments) {
    if (word == "--" + name) return "true";
    if (word.starts_with("--" + name + "=")) return word.substr(word.find('=') + 1);
  }
  return "";
}

Words permissions_in(const std::vector<YAML::Node>& objects) {
  Words permissions;
  for (const auto& object : objects) {
    if (object["kind"].Scalar() != "Role") continue;
    for (const auto& rule : object["rules"]) {
      const auto names = rule["resourceNames"];
      permissions.push_back(fmt::format("{} {}{} {}", object["metadata"]["namespace"].Scalar(),
                                        rule["resources"][0].Scalar(), names ? "/" + names[0].Scalar() : "",
                                        fmt::join(rule["verbs"].as<Words>(), ",")));
    }
  }
  std::ranges::sort(permissions);
  return permissions;
}

}  // namespace leasekeeper::support
