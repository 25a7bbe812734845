#include "inject/resources.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/string_tools.h"
#include "inject/error.h"
#include "yaml/reader.h"

// The chart has the same amounts and rules, in values.yaml and templates/_label.tpl.
namespace leasekeeper::inject {
namespace {

// There is no CPU limit unless the pod needs one, since it would also slow the relay. The memory includes the
// shared volumes.
constexpr auto usual = "{requests: {cpu: 10m, memory: 48Mi}, limits: {memory: 128Mi}}";
constexpr auto guaranteed = "{requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}";
constexpr auto generous_cpu_limit = "500m";

// Below these a keeper might not start, or not renew in time.
const std::map<std::string, std::string> least_limits{{"cpu", "50m"}, {"memory", "48Mi"}};

// In thousandths, the finest that Kubernetes keeps.
std::optional<double> quantity(const std::string& text) {
  static const std::map<std::string, double> units{
      {"m", 1e-3}, {"", 1},        {"k", 1e3},     {"M", 1e6},     {"G", 1e9},
      {"T", 1e12}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  double number = 0;
  std::string unit;
  if (!RE2::FullMatch(text, R"((\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(\D*))", &number, &unit) ||
      !units.contains(unit))
    return std::nullopt;
  return std::round(1000 * number * units.at(unit));
}

bool has_pod_resources(const Node& pod_spec) {
  return pod_spec["resources"]["requests"] || pod_spec["resources"]["limits"];
}

// A request that is left out defaults to its limit.
bool is_guaranteed(const Node& pod_spec) {
  if (has_pod_resources(pod_spec)) return false;  // which then decide alone
  for (const auto* list : {"initContainers", "containers"}) {
    for (const auto& container : pod_spec[list].items()) {
      for (const auto* name : {"cpu", "memory"}) {
        const auto limit = quantity(container["resources"]["limits"][name].text());
        const Node& request = container["resources"]["requests"][name];
        if (!limit || (request && quantity(request.text()) != limit)) return false;
      }
    }
  }
  return true;
}

void check_limits(const Node& resources) {
  for (const auto& [name, least] : least_limits) {
    const auto request = resources["requests"][name].text();
    const auto limit = resources["limits"][name].text();
    if (!quantity(limit)) continue;
    if (quantity(request) > quantity(limit)) {
      throw Refusal(
          fmt::format("--resources: the keeper's {0} request of {1} is over its limit of {2}, so its pods "
                      "would be refused: give a limits.{0} that covers it",
                      name, request, limit));
    }
    if (quantity(limit) < quantity(least))
      throw Refusal(fmt::format("--resources: the keeper needs a limits.{} of at least {}", name, least));
  }
}

}  // namespace

void fit_resources(Node& sidecar, const Node& pod_spec, const Settings& settings) {
  const auto limits_cpu = [](const Node& container) { return bool(container["resources"]["limits"]["cpu"]); };
  if (is_guaranteed(pod_spec)) {
    sidecar.set("resources", yaml::read_yaml(guaranteed));
  } else if (!has_pod_resources(pod_spec)) {
    sidecar.set("resources", yaml::read_yaml(usual));
    // A quota may demand that every container has one.
    if (std::ranges::all_of(pod_spec["containers"].items(), limits_cpu))
      sidecar.at("resources").at("limits").set("cpu", Node::string(generous_cpu_limit));
  }
  set_given_resources(sidecar, pod_spec, settings);
}

void set_given_resources(Node& sidecar, const Node& pod_spec, const Settings& settings) {
  Node given;
  const bool stays_equal = is_guaranteed(pod_spec);
  for (const auto& item : split(settings.text("resources"), ',')) {
    std::string kind, name, amount;
    if (!RE2::FullMatch(item, R"((requests|limits)\.(cpu|memory)=(.*))", &kind, &name, &amount) ||
        !quantity(amount)) {
      throw Refusal(
          fmt::format("--resources \"{}\": write it as requests.cpu=20m,limits.memory=256Mi", item));
    }
    given.at(kind).set(name, Node::string(amount));
    sidecar.at("resources").at(kind).set(name, Node::string(amount));
    // In a Guaranteed pod, a request or a limit that is given alone sets the other too.
    const std::string other = kind == "limits" ? "requests" : "limits";
    if (stays_equal && !given[other][name]) sidecar.at("resources").at(other).set(name, Node::string(amount));
  }
  if (given) check_limits(sidecar["resources"]);
}

}  // namespace leasekeeper::inject
