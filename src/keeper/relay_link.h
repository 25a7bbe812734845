#pragma once

#include "keeper/api_access.h"
#include "keeper/relay_state.h"
#include "keeper/service_account.h"
#include "relay/relay.h"

namespace leasekeeper::keeper {

// Starts the relay, and gives the controller its way there: a kubeconfig, or in a pod a service account's
// directory. It keeps that and the relay up to date as the keeper's credentials rotate.
class RelayLink {
 public:
  // `socket` listens already. Throws if the files cannot be written.
  RelayLink(Loop& loop, const Options& options, kube::ApiClient& api, Fd socket,
            relay::Relay::Listener listener);

  relay::Relay& relay() { return *relay_; }

 private:
  void check_credentials() const;
  relay::Route make_route();
  void write_kubeconfig() const;
  void publish();
  void refresh();

  const Options& options_;
  kube::ApiClient& api_;
  RelayState state_;
  ServiceAccountMirror service_account_{options_.share + "/serviceaccount"};
  relay::Route route_;
  std::optional<relay::Relay> relay_;
  bool saved_ = false;
  bool failing_ = false;
  Timer timer_;
};

}  // namespace leasekeeper::keeper
