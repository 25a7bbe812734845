#include "support/http_server.h"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <atomic>
#include <list>
#include <stdexcept>
#include <thread>
#include <utility>

#include "support/sockets.h"

namespace leasekeeper::support {
namespace {

using Tls = std::shared_ptr<SSL_CTX>;

Tls load(const Certificate& certificate) {
  if (certificate.key_file.empty()) return nullptr;
  Tls tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate.certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls.get(), certificate.key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    throw std::runtime_error("cannot load " + certificate.certificate_file);
  }
  return tls;
}

void serve(const Fd& socket, const Tls& tls, const HttpServer::Handler& handler) {
  BIO* const plain = BIO_new_socket(socket.get(), BIO_NOCLOSE);
  const std::unique_ptr<BIO, void (*)(BIO*)> stream(tls ? BIO_push(BIO_new_ssl(tls.get(), 0), plain) : plain,
                                                    BIO_free_all);
  std::string received;
  char buffer[4096];
  for (int size = 0; (size = BIO_read(stream.get(), buffer, sizeof buffer)) > 0;) {
    // A request's body has no empty line in these tests, so it is merely left in front of the next head.
    const auto end = received.append(buffer, size).find("\r\n\r\n");
    if (end == received.npos) continue;
    handler(std::exchange(received, {}).substr(0, end + 2), [&](std::string_view bytes) {
      return BIO_write(stream.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
    });
  }
}

struct Client {
  Fd socket;
  std::atomic<bool> done = false;
  std::jthread thread;
};

void accept_all(const Fd& listener, const Tls& tls, const HttpServer::Handler& handler) {
  std::list<Client> connections;
  while (Fd socket = accept_from(listener)) {
    connections.remove_if([](const Client& connection) { return connection.done.load(); });
    Client& connection = connections.emplace_back();
    connection.socket = std::move(socket);
    connection.thread = std::jthread([&] {
      serve(connection.socket, tls, handler);
      connection.done = true;
    });
  }
  for (const auto& connection : connections) ::shutdown(connection.socket.get(), SHUT_RDWR);
}

}  // namespace

struct HttpServer::State {
  Fd listener;
  std::jthread thread;
};

HttpServer::HttpServer(int port, Handler handler, const Certificate& certificate)
    : state_(new State{.listener = listen_on(port)}) {
  state_->thread =
      std::jthread(accept_all, std::cref(state_->listener), load(certificate), std::move(handler));
}

HttpServer::~HttpServer() { ::shutdown(state_->listener.get(), SHUT_RDWR); }

std::string http_head(int status, std::size_t content_length) {
  return fmt::format("HTTP/1.1 {} \r\nConnection: close\r\nContent-Length: {}\r\n\r\n", status,
                     content_length);
}

std::string http_reply(int status, std::string_view body) {
  return http_head(status, body.size()).append(body);
}

}  // namespace leasekeeper::support
