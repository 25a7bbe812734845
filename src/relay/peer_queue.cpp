// Asks the kernel about the other end of a connection on loopback, as `ss` does: see sock_diag(7).
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

#include "relay/socket.h"

namespace leasekeeper::relay {
namespace {

void copy_address(const sockaddr_storage& address, __be16& port, __be32* host) {
  if (address.ss_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
    port = v4.sin_port;
    *host = v4.sin_addr.s_addr;
  } else {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
    port = v6.sin6_port;
    std::memcpy(host, &v6.sin6_addr, sizeof v6.sin6_addr);
  }
}

}  // namespace

std::size_t Socket::unread_by_peer() const {
  sockaddr_storage ours{}, theirs{};
  socklen_t size = sizeof ours;
  if (::getsockname(fd_.get(), reinterpret_cast<sockaddr*>(&ours), &size) != 0 ||
      ::getpeername(fd_.get(), reinterpret_cast<sockaddr*>(&theirs), &size) != 0)
    return 0;

  struct {
    nlmsghdr head{.nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
    inet_diag_req_v2 body{.sdiag_protocol = IPPROTO_TCP, .idiag_states = ~0U};
  } request;
  request.head.nlmsg_len = sizeof request;
  request.body.sdiag_family = static_cast<__u8>(ours.ss_family);
  auto& id = request.body.id;
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  copy_address(theirs, id.idiag_sport, id.idiag_src);
  copy_address(ours, id.idiag_dport, id.idiag_dst);

  struct {
    nlmsghdr head;
    inet_diag_msg body;
  } reply{};
  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  const bool answered = ::send(kernel.get(), &request, sizeof request, 0) > 0 &&
                        ::recv(kernel.get(), &reply, sizeof reply, 0) == sizeof reply &&
                        reply.head.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  return answered ? reply.body.idiag_rqueue : 0;
}

}  // namespace leasekeeper::relay
