#include "relay/upstream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <utility>

namespace leasekeeper::relay {
namespace {

// Handshakes take memory here and processor time in a server that may just have come back.
constexpr int most_connecting = 32;
constexpr std::size_t most_idle = 64;
constexpr Duration dial_timeout = 30s;

// A peer that has vanished is noticed in 30 s, sooner than client-go's HTTP/2 pings would.
void notice_lost_peer(const Fd& socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket.get(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

}  // namespace

// libcurl looks the name up and goes through any proxy. The TLS on top is ours.
class Upstream::Attempt : public kube::Call {
 public:
  Attempt(Upstream& owner, bool lent, Connected on_connected)
      : owner_(owner), lent_(lent), on_connected_(std::move(on_connected)) {}

  ~Attempt() override {
    if (!dialling_) return;
    --owner_.connecting_;
    owner_.loop_.post([&owner = owner_] { owner.start_waiting_attempts(); });
  }

  void start() {
    ++owner_.connecting_;
    dialling_ =
        owner_.dialler_.send({.url = "http://" + owner_.url_.authority(),
                              .timeout = dial_timeout,
                              .proxy = owner_.route_.proxy,
                              .connect_only = true},
                             [this](kube::HttpResponse response) { on_dialled(std::move(response)); });
  }

 private:
  void on_dialled(kube::HttpResponse response) {
    if (!response.socket) return finish(nullptr, std::move(response.error));
    notice_lost_peer(*response.socket);
    stream_ = std::make_unique<Stream>(owner_.loop_, std::move(*response.socket), owner_.start_tls(lent_));
    stream_->on_ready([this] { shake_hands(); });
    shake_hands();
  }

  void shake_hands() {
    if (stream_->handshake()) return finish(std::move(stream_), "");
    stream_->await(true);
    if (stream_->closed()) finish(nullptr, stream_->error());
  }

  // The callback may destroy this attempt.
  void finish(std::unique_ptr<Stream> stream, std::string error) {
    std::exchange(on_connected_, nullptr)(std::move(stream), std::move(error));
  }

  Upstream& owner_;
  const bool lent_;
  Connected on_connected_;
  kube::CallHandle dialling_;
  std::unique_ptr<Stream> stream_;
};

Upstream::Upstream(Loop& loop, Route route) : loop_(loop), dialler_(loop) { set_route(std::move(route)); }

void Upstream::set_route(Route route) {
  if (!contexts_[0] || route.tls != route_.tls || route.verify_tls != route_.verify_tls) {
    contexts_ = {client_context({route.tls.authority}, route.verify_tls),
                 client_context(route.tls, route.verify_tls)};
    close_idle_since(never);
  }
  url_ = kube::parse_url(route.server).value();
  if (url_.path.ends_with('/')) url_.path.pop_back();
  route_ = std::move(route);
}

Owned<SSL> Upstream::start_tls(bool lent) const {
  if (url_.scheme != "https") return nullptr;
  Owned<SSL> tls(SSL_new(contexts_.at(lent ? 1 : 0).get()));
  require(tls != nullptr, "cannot set up TLS");
  auto name = route_.tls_server_name.empty() ? url_.host : route_.tls_server_name;
  if (name.starts_with('[')) name = name.substr(1, name.size() - 2);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls.get()), name.c_str()) != 1) {
    require(SSL_set1_host(tls.get(), name.c_str()) == 1, "cannot check the server's name");
    SSL_set_tlsext_host_name(tls.get(), name.c_str());
  }
  SSL_set_connect_state(tls.get());
  return tls;
}

kube::CallHandle Upstream::connect(bool lent, Connected on_connected) {
  auto attempt = std::make_shared<Attempt>(*this, lent, std::move(on_connected));
  waiting_.push_back(attempt);
  start_waiting_attempts();
  return attempt;
}

void Upstream::start_waiting_attempts() {
  for (; !waiting_.empty() && connecting_ < most_connecting; waiting_.pop_front()) {
    if (const auto attempt = waiting_.front().lock()) attempt->start();
  }
}

std::unique_ptr<Stream> Upstream::take_idle(bool lent) {
  auto& idle = idle_.at(lent ? 1 : 0);
  if (idle.empty()) return nullptr;
  auto stream = std::move(idle.back());
  idle.pop_back();
  return stream;
}

void Upstream::give_back(std::unique_ptr<Stream> stream, bool lent) {
  auto& idle = idle_.at(lent ? 1 : 0);
  if (idle.size() == most_idle) idle.pop_front();
  const auto place = idle.insert(idle.end(), std::move(stream));
  // An idle connection has nothing to say but that it is closing.
  (*place)->on_ready([&idle, place] {
    if (!(*place)->read().empty() || (*place)->closed()) idle.erase(place);
  });
  (*place)->await(true);
}

void Upstream::close_idle_since(Time time) {
  for (auto& idle : idle_) idle.remove_if([&](const auto& stream) { return stream->last_input() < time; });
}

}  // namespace leasekeeper::relay
