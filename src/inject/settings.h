#pragma once

#include <map>
#include <string>
#include <vector>

#include "yaml/node.h"

namespace leasekeeper::inject {

using yaml::Node;

// Values by flag name: inject's own and those of `run`. The first source to give one wins, and they are asked
// in this order: flags, annotations, the profile, the manifest. An empty value keeps later sources out.
class Settings {
 public:
  void offer(const std::string& name, const std::string& value) { offer_all(name, {value}); }
  void offer_all(const std::string& name, std::vector<std::string> values);

  // The leasekeeper.io/* annotations of an object or a pod template. A value has one line for each use of the
  // flag.
  void offer_annotations(const Node& object);

  void withdraw(const std::string& name) { values_.erase(name); }

  bool empty() const { return values_.empty(); }
  bool has(const std::string& name) const { return values_.contains(name); }
  std::string text(const std::string& name, const std::string& fallback = "") const;
  std::vector<std::string> list(const std::string& name) const;
  bool is_on(const std::string& name) const;

  // The settings that `run` takes, by name. Those that were emptied are left out.
  std::map<std::string, std::vector<std::string>> for_run() const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace leasekeeper::inject
