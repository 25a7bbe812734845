#include "support/sockets.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <mutex>
#include <vector>

namespace leasekeeper::support {
namespace {

union Endpoint {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

Endpoint endpoint(int port, Loopback loopback) {
  if (loopback == Loopback::v6) {
    return {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback}};
  }
  const auto host = loopback == Loopback::node ? ::inet_addr(node_address) : htonl(INADDR_LOOPBACK);
  return {.v4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {host}}};
}

// Accepted sockets inherit both options.
Fd open_socket(const Endpoint& where) {
  Fd socket(checked(::socket(where.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot open a socket"));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

Fd bind_to(int port, Loopback loopback) {
  const Endpoint where = endpoint(port, loopback);
  Fd socket = open_socket(where);
  checked(::bind(socket.get(), &where.any, sizeof where), "cannot bind " + address(port, loopback));
  return socket;
}

}  // namespace

int reserve_port(Loopback loopback) {
  // The kernel gives nobody else a port that is bound, so the socket stays open.
  static std::mutex mutex;
  static std::vector<Fd> reservations;
  const std::lock_guard lock(mutex);
  const Fd& reservation = reservations.emplace_back(bind_to(0, loopback));
  Endpoint bound{};
  socklen_t size = sizeof bound;
  ::getsockname(reservation.get(), &bound.any, &size);
  return ntohs(loopback == Loopback::v6 ? bound.v6.sin6_port : bound.v4.sin_port);
}

std::string address(int port, Loopback loopback) {
  if (loopback == Loopback::node) return node_address + (":" + std::to_string(port));
  return (loopback == Loopback::v6 ? "[::1]:" : "127.0.0.1:") + std::to_string(port);
}

Fd listen_on(int port, Loopback loopback) {
  Fd socket = bind_to(port, loopback);
  checked(::listen(socket.get(), SOMAXCONN), "cannot listen on " + address(port, loopback));
  return socket;
}

Fd accept_from(const Fd& listener) { return Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)); }

Fd connect_to(int port) {
  const Endpoint where = endpoint(port, Loopback::v4);
  Fd socket = open_socket(where);
  return ::connect(socket.get(), &where.any, sizeof where) == 0 ? std::move(socket) : Fd();
}

}  // namespace leasekeeper::support
