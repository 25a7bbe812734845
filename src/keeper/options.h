#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/log.h"
#include "core/lease.h"
#include "core/settings.h"
#include "kube/cluster.h"

namespace leasekeeper::keeper {

struct ListenAddress {
  std::string host;  // an IP address; empty for all
  std::uint16_t port = 0;
};

// Everything that `leasekeeper run` was told.
struct Options {
  Settings settings;
  kube::ClusterChoice cluster;

  // The form: one of these three.
  std::vector<std::string> command;
  std::string share;
  std::string attach;

  std::vector<std::string> before_start;
  std::vector<std::string> log_patterns;
  std::string health_url;
  std::string ready_url;
  std::string startup_url;
  std::string liveness_url;
  std::string metrics_url;  // or else --found-metrics-url
  LeaseName watch_lease;    // with no namespace: in that of --namespace
  ListenAddress listen;
  ListenAddress proxy_listen;
  std::string write_kubeconfig;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;

  std::string restart_lease() const { return restart_lock_name(settings.lease); }

  // Whether the keeper would compete with the controller, once the namespace is known to be this one.
  bool watches_own_lease(const std::string& in) const {
    return !settings.lease.empty() && watch_lease.name == settings.lease &&
           (watch_lease.namespace_name.empty() || watch_lease.namespace_name == in);
  }
};

}  // namespace leasekeeper::keeper
