#pragma once

#include "bench/part.h"
#include "support/files.h"
#include "support/operator.h"

namespace leasekeeper::bench {

// A keeper whose relay leads straight to `server`, with no proxy of the tests' between.
struct Relayed {
  Relayed(const Setting& setting, const std::string& server)
      : site(setting.api),
        replica(site, "a", options(setting, server)),
        access(replica.relay_kubeconfig_path()) {}

  support::ReplicaOptions options(const Setting& setting, const std::string& server) const {
    const auto kubeconfig =
        setting.api.write_kubeconfig(site.directory() + "/direct", server, setting.api.admin_token());
    auto options = support::proxied({"sleep", "inf"}, support::Form::wrapper, {"--kubeconfig", kubeconfig});
    options.binary = setting.binary;
    return options;
  }

  pid_t pid() { return replica.keeper().pid(); }

  support::Site site;
  support::Replica replica;
  support::RelayAccess access;
};

}  // namespace leasekeeper::bench
