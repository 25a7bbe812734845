#include "inject/choice.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <iterator>

#include "base/string_tools.h"
#include "inject/error.h"
#include "inject/object.h"
#include "inject/profile.h"

namespace leasekeeper::inject {
namespace {

constexpr std::size_t most_listed = 10;

std::vector<Node*> those(const std::vector<Node*>& nodes, const auto& test) {
  std::vector<Node*> found;
  std::copy_if(nodes.begin(), nodes.end(), std::back_inserter(found),
               [&](const Node* node) { return test(*node); });
  return found;
}

std::string listed(const std::vector<Node*>& nodes, const auto& label) {
  std::vector<std::string> labels;
  for (const Node* node : nodes) {
    if (labels.size() == most_listed) return fmt::format("{}, ...", fmt::join(labels, ", "));
    labels.emplace_back(label(*node));
  }
  return labels.empty() ? "none" : fmt::format("{}", fmt::join(labels, ", "));
}

bool opts_in(const Node& workload) {
  return is_labelled(workload) || settings_for(workload, {}).is_on("inject");
}

bool opts_out(const Node& workload) { return settings_for(workload, {}).has("inject") && !opts_in(workload); }

bool is_annotated(const Node& workload) {
  return is_labelled(workload) || !settings_for(workload, {}).empty();
}

// The profiles' images count only for those who have asked for a mode or a profile.
bool runs_controller(const Node& workload, bool by_profile, bool by_any_sign) {
  const auto& containers = pod_of(workload)["spec"]["containers"].items();
  return has_sidecar(workload) ||
         std::any_of(containers.begin(), containers.end(), [&](const Node& container) {
           return (by_profile && looks_like_controller(container)) || (by_any_sign && may_elect(container));
         });
}

std::string name_of_container(const Node& container) { return container["name"].text(); }

std::vector<Node*> containers_of(Node& workload) {
  if (pod_of(workload)["spec"]["containers"].items().empty()) throw Error(0, "it has no containers");
  std::vector<Node*> all;
  for (auto& container : pod_spec_of(workload).at("containers").children) all.push_back(&container);
  return all;
}

}  // namespace

bool is_named(const std::vector<std::string>& names, const std::string& id) {
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return ::strcasecmp(name.c_str(), id.c_str()) == 0 || name == id.substr(id.find('/') + 1);
  });
}

bool is_labelled(const Node& workload) {
  return pod_of(workload)["metadata"]["labels"][inject_label].text() == "true";
}

bool is_for_windows(const Node& workload) {
  const Node& spec = pod_of(workload)["spec"];
  return spec["os"]["name"].text() == "windows" ||
         spec["nodeSelector"]["kubernetes.io/os"].text() == "windows";
}

bool asks_for_proxy_mode(const Settings& given, bool has_label) {
  if (const auto mode = given.text("mode"); !mode.empty()) return mode == "proxy";
  if (given.is_on("observe-only")) return true;
  if (given.has("profile")) return false;
  return has_label || !(given.has("lease") || given.has("election-off") || given.has("attach"));
}

bool has_sidecar(const Node& workload) {
  const Node& spec = pod_of(workload)["spec"];
  return find_named(spec["initContainers"], sidecar_name) != nullptr ||
         find_named(spec["containers"], sidecar_name) != nullptr;
}

Settings settings_for(const Node& workload, Settings flags) {
  flags.offer_annotations(pod_of(workload));
  flags.offer_annotations(workload);
  return flags;
}

std::vector<Node*> choose_workloads(const std::vector<Node*>& objects, const std::vector<std::string>& names,
                                    const Settings& flags) {
  const auto all = those(objects, is_workload);
  for (const auto& name : names) {
    if (!those(all, [&](const Node& workload) { return is_named({name}, id_of(workload)); }).empty())
      continue;
    throw Refusal(fmt::format("--workload \"{}\": there is no such workload; the input has {}", name,
                              listed(all, id_of)));
  }
  if (!names.empty())
    return those(all, [&](const Node& workload) { return is_named(names, id_of(workload)); });

  const bool is_proxy_mode = asks_for_proxy_mode(flags, false);
  const bool by_profile = !is_proxy_mode || flags.has("mode");
  const bool may_proxy = is_proxy_mode && !flags.has("lease");  // which is for one workload
  auto open = those(all, [](const Node& workload) { return !opts_out(workload); });
  const bool by_annotation = !those(open, opts_in).empty();
  auto chosen = those(open, [&](const Node& workload) {
    return is_annotated(workload) || (!by_annotation && runs_controller(workload, by_profile, is_proxy_mode));
  });
  if (!chosen.empty()) return chosen;
  if (open.size() <= 1 || may_proxy) return open;
  throw Refusal(fmt::format("none of the workloads is known as a controller: give --workload with one of {}",
                            listed(open, id_of)));
}

Node& choose_container(Node& workload, const Settings& settings) {
  const auto all = containers_of(workload);
  const auto name = name_of_container;
  const auto wanted = settings.text("container");
  const auto found = those(all, [&](const Node& container) {
    return wanted.empty() ? all.size() == 1 || looks_like_controller(container) : name(container) == wanted;
  });
  if (found.size() == 1) {
    const auto chosen = name(*found.front());
    if (those(all, [&](const Node& container) { return name(container) == chosen; }).size() > 1)
      throw Error(found.front()->source.line, fmt::format("two containers are named \"{}\"", chosen));
    return *found.front();
  }
  const auto problem =
      wanted.empty() ? "which container is the controller is not known" : "it has no container " + wanted;
  throw Refusal(fmt::format("{}: give --container with one of {}", problem, listed(all, name)));
}

std::vector<Node*> choose_electors(Node& workload, const Settings& settings) {
  auto all = containers_of(workload);
  if (const auto names = split(settings.text("container"), ','); !names.empty()) {
    auto named = those(all, [&](const Node& container) {
      return std::count(names.begin(), names.end(), container["name"].text()) > 0;
    });
    if (named.size() == names.size()) return named;
    throw Refusal(fmt::format("--container \"{}\": choose from {}", settings.text("container"),
                              listed(all, name_of_container)));
  }
  if (auto electors = those(all, may_elect); !electors.empty()) return electors;
  // The chart's injector has the same list.
  const auto helpers = {"istio-proxy", "kube-rbac-proxy", "linkerd-proxy", "liveness-probe"};
  return those(all, [&](const Node& container) {
    return std::count(helpers.begin(), helpers.end(), container["name"].text()) == 0;
  });
}

}  // namespace leasekeeper::inject
