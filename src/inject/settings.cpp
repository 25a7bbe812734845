#include "inject/settings.h"

#include <fmt/core.h>

#include <sstream>

#include "inject/error.h"
#include "inject/object.h"

namespace leasekeeper::inject {

void Settings::offer_all(const std::string& name, std::vector<std::string> values) {
  std::erase(values, "");
  values_.try_emplace(name, std::move(values));
}

void Settings::offer_annotations(const Node& object) {
  for (const auto& entry : object["metadata"]["annotations"].entries()) {
    if (!entry.key.starts_with(annotation_prefix) || entry.key == skipped_annotation) continue;
    std::vector<std::string> lines;
    std::istringstream stream(entry.text());
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    offer_all(entry.key.substr(annotation_prefix.size()), std::move(lines));
  }
}

std::string Settings::text(const std::string& name, const std::string& fallback) const {
  const auto values = list(name);
  return values.empty() ? fallback : values.back();
}

std::vector<std::string> Settings::list(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
}

bool Settings::is_on(const std::string& name) const {
  const auto value = text(name, "false");
  if (value != "true" && value != "false") {
    throw Refusal(fmt::format("{}{} is \"{}\": write \"true\" or \"false\"", annotation_prefix, name, value));
  }
  return value == "true";
}

std::map<std::string, std::vector<std::string>> Settings::for_run() const {
  auto values = values_;
  for (const auto* own : {"inject", "image", "container", "profile", "entrypoint", "election-off",
                          "run-as-user", "workload-namespace", "resources"}) {
    values.erase(own);
  }
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  return values;
}

}  // namespace leasekeeper::inject
