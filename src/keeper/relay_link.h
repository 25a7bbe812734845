#pragma once

#include "keeper/api_access.h"
#include "keeper/relay_state.h"
#include "relay/relay.h"

namespace leasekeeper::keeper {

// Starts the relay, and gives the controller its way there: a kubeconfig, or in a pod a service account's
// directory. It keeps that and the relay up to date as the keeper's credentials rotate.
class RelayLink {
 public:
  // Throws if the port is taken or the files cannot be written.
  RelayLink(Loop& loop, const Options& options, kube::ApiClient& api, relay::Relay::Listener listener);

  relay::Relay& relay() { return *relay_; }
  const std::optional<ProtectedLease>& remembered() const { return state_.lease; }
  void remember(const ProtectedLease& lease);

 private:
  void check_credentials() const;
  Fd listen();
  relay::Route make_route();
  void write_kubeconfig() const;
  void write_service_account() const;
  void publish();
  void refresh();

  const Options& options_;
  kube::ApiClient& api_;
  RelayState state_;
  relay::Route route_;
  std::optional<relay::Relay> relay_;
  bool published_ = true;
  bool failing_ = false;
  Timer timer_;
};

}  // namespace leasekeeper::keeper
