#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/loop.h"

namespace leasekeeper::kube {

// A temporary folder, and an environment without the variables that the client reads.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();

  const std::string& folder() const { return folder_; }
  std::string write(const std::string& name, const std::string& text) const;  // returns the path
  void set(const std::string& variable, const std::string& value);

 private:
  std::string folder_ = "/tmp/leasekeeper-test-XXXXXX";
  std::map<std::string, std::optional<std::string>> saved_;
};

// A kubeconfig with one context. Both arguments are the inside of a flow mapping.
std::string kubeconfig_with(const std::string& cluster, const std::string& user);

// Runs the loop until the condition holds. Throws if that takes too long.
void run_until(Loop& loop, const std::function<bool()>& condition);

}  // namespace leasekeeper::kube
