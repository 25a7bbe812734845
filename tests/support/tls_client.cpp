#include "support/tls_client.h"

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <stdexcept>

#include "support/files.h"
#include "support/wait.h"

namespace leasekeeper::support {
namespace {

SSL* new_tls() {
  static const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_client_method()),
                                                                    SSL_CTX_free);
  return SSL_new(context.get());
}

}  // namespace

TlsClient::TlsClient(int port) : socket_(connect_to(port)), tls_(new_tls(), SSL_free) {
  const timeval limit{.tv_sec = 2 * patience / 1s};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  SSL_set_fd(tls_.get(), socket_.get());
  SSL_connect(tls_.get());
}

TlsClient& TlsClient::send(std::string_view bytes) {
  SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()));
  return *this;
}

std::string TlsClient::read_until(std::string_view text) {
  std::string received;
  char buffer[16384];
  for (int size = 0; !contains(received, text) && (size = SSL_read(tls_.get(), buffer, sizeof buffer)) > 0;)
    received.append(buffer, size);
  return received;
}

void TlsClient::skip(std::size_t bytes) {
  char buffer[16384];
  while (bytes > 0) {
    const int size = SSL_read(tls_.get(), buffer, static_cast<int>(std::min(bytes, sizeof buffer)));
    if (size <= 0) throw std::runtime_error("the connection closed early");
    bytes -= size;
  }
}

}  // namespace leasekeeper::support
