#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "e2e/e2e.h"

namespace leasekeeper::support {

// The least values that give a Deployment.
inline const std::string wrapped =
    "controller: {image: {repository: localhost/web, tag: v1}, command: [/web]}";

// `helm template` for the release "web". Each of `values` is the text of a values file; later ones win.
Finished helm_template(const Words& values, const std::string& name_space = "team",
                       const std::string& chart = "charts/leasekeeper");

// The argument --NAME=VALUE gives VALUE, a switch "true", and an absent one "".
std::string flag_in(const Words& arguments, const std::string& name);

// What the Roles grant, sorted, each as "NAMESPACE RESOURCE[/NAME] VERB,VERB".
Words permissions_in(const std::vector<YAML::Node>& objects);

// A render that must succeed, and whose keeper must have arguments that `leasekeeper run` accepts.
class Rendered {
 public:
  explicit Rendered(const Words& values, const std::string& name_space = "team",
                    const std::string& chart = "charts/leasekeeper");

  const std::string& text() const { return text_; }
  Words kinds() const;                               // sorted
  YAML::Node object(const std::string& kind) const;  // the first; throws if there is none
  YAML::Node pod() const { return object("Deployment")["spec"]["template"]["spec"]; }
  YAML::Node sidecar() const { return pod()["initContainers"][0]; }
  YAML::Node controller() const { return pod()["containers"][0]; }

  std::string flag(const std::string& name) const { return flag_in(sidecar()["args"].as<Words>(), name); }
  Words permissions() const { return permissions_in(objects_); }

 private:
  void require_accepted_arguments() const;

  std::string text_;
  std::vector<YAML::Node> objects_;
};

}  // namespace leasekeeper::support
