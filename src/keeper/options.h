#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/log.h"
#include "core/settings.h"
#include "kube/cluster.h"

namespace leasekeeper::keeper {

struct LeaseName {
  std::string namespace_name;  // empty: the same as --namespace
  std::string name;
};

struct ListenAddress {
  std::string host;  // an IP address; empty for all
  std::uint16_t port = 0;
};

// Everything that `leasekeeper run` was told.
struct Options {
  Settings settings;
  kube::ClusterChoice cluster;
  std::string lease;

  // The form: one of these three.
  std::vector<std::string> command;
  std::string share;
  std::string attach;

  std::vector<std::string> before_start;
  std::vector<std::string> log_patterns;
  std::string health_url;
  std::string ready_url;
  std::string metrics_url;
  LeaseName watch_lease;
  bool label_pod = false;
  ListenAddress listen;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;

  std::string turn_lease() const { return lease + "-restart"; }

  // Whether the keeper would compete with the controller, once the namespace is known to be this one.
  bool watches_own_lease(const std::string& in) const {
    return watch_lease.name == lease &&
           (watch_lease.namespace_name.empty() || watch_lease.namespace_name == in);
  }
};

}  // namespace leasekeeper::keeper
