#include "relay/dialler.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <utility>

#include "relay/tls.h"

namespace leasekeeper::relay {
namespace {

// For HTTP/1.1, which has no ping: a peer that has vanished is noticed in 30 s.
void notice_lost_peer(int socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

}  // namespace

class Dialler::Attempt : public kube::Call {
 public:
  Attempt(Dialler& owner, Owned<SSL> tls, std::function<void(Result)> on_done)
      : owner_(owner),
        tls_(std::move(tls)),
        on_done_(std::move(on_done)),
        dialling_(
            owner.client_.send({.url = "http://" + owner.url_.authority(),
                                .timeout = timeout,
                                .proxy = owner.route_.proxy,
                                .connect_only = true},
                               [this](kube::HttpResponse response) { on_dialled(std::move(response)); })) {}

 private:
  void on_dialled(kube::HttpResponse response) {
    if (!response.socket) return finish({.error = std::move(response.error)});
    descriptor_ = response.socket->get();
    socket_ =
        std::make_unique<Socket>(owner_.loop_, owner_.budget_, std::move(*response.socket), std::move(tls_));
    socket_->on_ready([this] { shake_hands(); });
    shake_hands();
  }

  void shake_hands() {
    socket_->flush();
    if (socket_->handshake()) {
      if (!socket_->speaks_http2()) notice_lost_peer(descriptor_);
      return finish({.socket = std::move(socket_)});
    }
    socket_->await(true);
    if (socket_->closed())
      finish({.error = socket_->error(),
              .failure = socket_->hung_up() ? DialFailure::hung_up : DialFailure::distrusted});
  }

  // The callback may destroy this attempt.
  void finish(Result result) { std::exchange(on_done_, nullptr)(std::move(result)); }

  Dialler& owner_;
  Owned<SSL> tls_;
  std::function<void(Result)> on_done_;
  kube::CallHandle dialling_;
  std::unique_ptr<Socket> socket_;
  int descriptor_ = -1;
};

Dialler::Dialler(Loop& loop, Budget& budget, Route route) : loop_(loop), budget_(budget), client_(loop) {
  set_route(std::move(route));
}

bool Dialler::set_route(Route route) {
  const bool changed = !contexts_[0] || route.tls != route_.tls || route.verify_tls != route_.verify_tls;
  if (changed) {
    contexts_ = {client_context({route.tls.authority}, route.verify_tls),
                 client_context(route.tls, route.verify_tls)};
  }
  url_ = kube::parse_url(route.server).value();
  origin_ = {url_.authority(), url_.path};
  if (origin_.path.ends_with('/')) origin_.path.pop_back();
  route_ = std::move(route);
  return changed;
}

kube::CallHandle Dialler::dial(bool lent, bool offer_http2, std::function<void(Result)> on_done) {
  const auto& name = route_.tls_server_name.empty() ? url_.host : route_.tls_server_name;
  auto tls = url_.scheme == "https" ? start_client(*contexts_.at(lent ? 1 : 0), name, offer_http2) : nullptr;
  return std::make_shared<Attempt>(*this, std::move(tls), std::move(on_done));
}

}  // namespace leasekeeper::relay
