#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "kube/cluster.h"

namespace leasekeeper::keeper {

// The directory that a pod mounts in place of the controller's service account. It has every file of the real
// one, such as OpenShift's service-ca.crt, and its ca.crt trusts the relay too.
class ServiceAccountMirror {
 public:
  explicit ServiceAccountMirror(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Writes what has changed. Throws std::system_error, and then writes the rest at the next call.
  void update(const kube::Cluster& cluster, const std::string& relay_authority);

 private:
  using Files = std::map<std::filesystem::path, std::string>;  // by relative path

  const std::filesystem::path directory_;
  Files written_;
};

}  // namespace leasekeeper::keeper
