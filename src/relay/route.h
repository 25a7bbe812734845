#pragma once

#include <memory>
#include <set>
#include <string>

#include "relay/certificate.h"

namespace leasekeeper::relay {

// The way to the API server, and whose word counts. The keeper sends a new one whenever anything rotates.
struct Route {
  std::string server;
  std::string proxy;
  std::string tls_server_name;
  bool verify_tls = true;
  kube::TlsFiles tls;  // the certificate is presented only for a caller that has `lent_token`

  // A request with this bearer token, and no other, goes on with the keeper's own credentials: the next two
  // and the certificate. It is empty in a pod, where the controller has the same token as the keeper.
  std::string lent_token;
  std::string authorization;  // these are header lines
  std::string impersonation;
  bool has_credentials = true;  // false until a credential plugin has answered

  // The keeper's own bearer token, and the hashes of all that are or were.
  std::string token;
  std::shared_ptr<const std::set<std::string>> own_tokens;

  bool observe_only =
      false;  // A failure reaches the controller as a lost connection, and no reply is cut short.

  bool is_own_token(std::string_view other) const {
    return is_same_secret(other, token) ||
           (own_tokens && !other.empty() && own_tokens->contains(sha256(other)));
  }

  bool operator==(const Route&) const = default;
};

}  // namespace leasekeeper::relay
