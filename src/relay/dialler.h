#pragma once

#include <array>

#include "kube/url.h"
#include "relay/connection.h"
#include "relay/route.h"

namespace leasekeeper::relay {

// Opens connections to the API server. libcurl looks the name up and goes through any proxy. The TLS on top
// is ours.
class Dialler {
 public:
  struct Result {
    std::unique_ptr<Socket> socket;  // null if it failed
    std::string error;
    DialFailure failure = DialFailure::unreachable;
  };

  static constexpr Duration timeout = 30s;  // client-go's

  Dialler(Loop& loop, Budget& budget, Route route);

  const Route& route() const { return route_; }
  const Origin& origin() const { return origin_; }
  bool set_route(Route route);  // true if what TLS presents or trusts has changed

  // With `lent` it presents the keeper's certificate. The handshake has no time limit but the handle's life.
  [[nodiscard]] kube::CallHandle dial(bool lent, bool offer_http2, std::function<void(Result)> on_done);

 private:
  class Attempt;

  Loop& loop_;
  Budget& budget_;
  kube::HttpClient client_;
  Route route_;
  kube::Url url_;
  Origin origin_;
  std::array<Owned<SSL_CTX>, 2> contexts_;  // without the certificate, and with it
};

}  // namespace leasekeeper::relay
