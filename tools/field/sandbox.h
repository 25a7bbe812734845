#pragma once

#include "field/stage.h"

namespace leasekeeper::field {

// As much of a pod as the hook form needs: its namespaces, an address on the bridge that tools/field/isolate
// makes, the volumes that `inject` adds, and a cgroup and a root for the program's container.
class Sandbox {
 public:
  Sandbox(Stage& stage, bool has_keeper);

  const std::string& name() const { return name_; }
  const std::string& address() const { return address_; }
  const std::string& directory() const { return directory_; }

  // Each is a command that ends when `command` does, and is its parent outside the pod, as a runtime is.
  Words in_sidecar(const Words& command) const;
  Words in_container(const Words& command) const;

  std::vector<pid_t> container_processes() const;
  void empty_container() const;

 private:
  std::string name_;
  std::string address_;
  std::string directory_;
  std::string cgroup_;
  std::optional<Process> pause_;
  pid_t init_ = 0;
};

}  // namespace leasekeeper::field
