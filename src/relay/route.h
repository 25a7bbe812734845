#pragma once

#include <set>
#include <string>

#include "kube/http.h"

namespace leasekeeper::relay {

// The way to the API server, and whose word counts. The keeper sends a new one whenever anything rotates.
struct Route {
  std::string server;
  std::string proxy;
  std::string tls_server_name;
  bool verify_tls = true;
  kube::TlsFiles tls;  // the certificate is presented only for a caller that has `lent_token`

  // A request with this bearer token, and no other, goes on with the keeper's own credentials: `own_headers`
  // and the certificate. It is empty in a pod, where the controller has the same token as the keeper.
  std::string lent_token;
  std::string own_headers;
  bool has_credentials = true;  // false until a credential plugin has answered

  // Hashes of the bearer tokens that are, or were, the keeper's own.
  std::set<std::string> own_tokens;

  bool observe_only =
      false;  // A failure reaches the controller as a lost connection, and no reply is cut short.

  bool operator==(const Route&) const = default;
};

}  // namespace leasekeeper::relay
