#include "keeper/listen.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>

#include "kube/url.h"

namespace leasekeeper::keeper {
namespace {

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

Fd make_socket(int family) { return Fd(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

}  // namespace

Fd listen_on(const ListenAddress& address, std::string_view flag) {
  const auto what = fmt::format("cannot listen on {}:{}; choose another address with {}",
                                kube::url_host(address.host), address.port, flag);
  // Every address means those of both families, unless the kernel has no IPv6.
  const std::string host = !address.host.empty() ? address.host : make_socket(AF_INET6) ? "::" : "0.0.0.0";
  SocketAddress bound{.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(address.port)}};
  if (::inet_pton(AF_INET6, host.c_str(), &bound.v6.sin6_addr) != 1)
    bound.v4 = {
        .sin_family = AF_INET, .sin_port = htons(address.port), .sin_addr = {::inet_addr(host.c_str())}};

  Fd socket = make_socket(bound.any.sa_family);
  checked(socket.get(), what);
  const int on = 1;
  const int off = 0;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  checked(::bind(socket.get(), &bound.any, sizeof bound), what);
  checked(::listen(socket.get(), SOMAXCONN), what);
  return socket;
}

ListenAddress address_of(const Fd& socket) {
  SocketAddress bound{};
  socklen_t size = sizeof bound;
  checked(::getsockname(socket.get(), &bound.any, &size), "cannot read a socket's address");
  const bool is_v6 = bound.any.sa_family == AF_INET6;
  std::array<char, INET6_ADDRSTRLEN> host{};
  ::inet_ntop(bound.any.sa_family, is_v6 ? static_cast<void*>(&bound.v6.sin6_addr) : &bound.v4.sin_addr,
              host.data(), host.size());
  return {host.data(), ntohs(is_v6 ? bound.v6.sin6_port : bound.v4.sin_port)};
}

}  // namespace leasekeeper::keeper
