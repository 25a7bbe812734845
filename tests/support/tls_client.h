#pragma once

#include <memory>
#include <string>

#include "support/sockets.h"

struct ssl_st;

namespace leasekeeper::support {

// Sends whatever bytes it is told to, over TLS to loopback.
class TlsClient {
 public:
  explicit TlsClient(int port);

  TlsClient& send(std::string_view bytes);
  std::string read_until(std::string_view text = "never");  // or until it closes, or is silent for 90 s
  void skip(std::size_t bytes);

 private:
  Fd socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace leasekeeper::support
