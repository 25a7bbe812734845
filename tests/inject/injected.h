#pragma once

// The output is read with yaml-cpp, which shares no code with inject's own reader.
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "inject/injection.h"

namespace leasekeeper::support {

inline const Words lease = {"--lease=own"};
inline const Words exclusive = {"--mode=exclusive"};
inline const Words shim = {"/run/leasekeeper/leasekeeper", "shim", "--"};

// Each argument is more entries for a flow mapping, ending in a comma.
inline std::string deployment(const std::string& container = "", const std::string& pod = "",
                              const std::string& annotations = "") {
  return fmt::format(
      R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, namespace: team, annotations: {{{}}}}}
spec:
  replicas: 2
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{{} containers: [{{name: main, image: web, {}}}]}}
)",
      annotations, pod,
      contains(container, "args:") ? container : container + " command: [/web], args: [--leader-elect]");
}

inline const std::string service =
    "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}\n";

class Injected {
 public:
  explicit Injected(const std::string& input, const Words& flags = {}, std::string name = "")
      : result_(transform(input, flags)), objects_(YAML::LoadAll(result_.text)), name_(std::move(name)) {}

  YAML::Node object(const std::string& kind, const std::string& name = "") const {
    for (const auto& object : objects_) {
      if (object.IsMap() && object["kind"].Scalar() == kind &&
          (name.empty() || object["metadata"]["name"].Scalar() == name))
        return object;
    }
    throw std::runtime_error("no " + kind + " " + name);
  }
  YAML::Node pod() const { return object("Deployment", name_)["spec"]["template"]["spec"]; }
  YAML::Node controller() const { return pod()["containers"][0]; }
  YAML::Node sidecar() const { return pod()["initContainers"][0]; }
  Words command() const { return controller()["command"].as<Words>(); }
  Words args() const { return controller()["args"].as<Words>(); }
  Words flags() const { return sidecar()["args"].as<Words>(); }
  bool has(const std::string& flag) const { return std::ranges::count(flags(), flag) == 1; }
  bool says(const std::string& text) const {
    return contains(fmt::to_string(fmt::join(result_.notices, "\n")), text);
  }

  std::string variable(const std::string& name) const {
    for (const auto& variable : sidecar()["env"]) {
      if (variable["name"].Scalar() == name) return variable["value"].Scalar();
    }
    return "";
  }

  // Each as "NAMESPACE RESOURCE[/NAME] VERB,VERB".
  Words rights() const {
    Words rights;
    for (const auto& role : objects_) {
      if (!role.IsMap() || role["kind"].Scalar() != "Role") continue;
      for (const auto& rule : role["rules"]) {
        rights.push_back(fmt::format("{} {}{} {}", role["metadata"]["namespace"].Scalar(),
                                     rule["resources"][0].Scalar(),
                                     rule["resourceNames"] ? "/" + rule["resourceNames"][0].Scalar() : "",
                                     fmt::join(rule["verbs"].as<Words>(), ",")));
      }
    }
    return rights;
  }

 private:
  inject::Result result_;
  std::vector<YAML::Node> objects_;
  std::string name_;
};

}  // namespace leasekeeper::support
