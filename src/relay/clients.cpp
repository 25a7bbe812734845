#include "relay/clients.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "relay/http1_downstream.h"
#include "relay/http2_downstream.h"
#include "relay/tls.h"

namespace leasekeeper::relay {
namespace {

// A connection that was heard from within this time may be about to say whose it is.
constexpr Duration time_to_speak = 1s;

}  // namespace

// A connection until TLS has settled which version of HTTP it speaks.
class Clients::Handshake final : public Downstream {
 public:
  Handshake(Clients& owner, std::unique_ptr<Socket> socket)
      : Downstream(owner.scheduler_, std::move(socket)), owner_(owner) {}

  bool idle() const override { return true; }
  void check_limits(Time time) override {
    if (time >= accepted_at + stall_limit) close("its handshake has stalled");
  }

 private:
  void advance() override {
    socket_->flush();
    if (!socket_->handshake()) return socket_->await(true);
    on_closed = nullptr;
    close("it has a successor");
    socket_->speaks_http2() ? hand_to<Http2Downstream>() : hand_to<Http1Downstream>();
  }

  template <typename Successor>
  void hand_to() {
    owner_.add(
        id, accepted_at,
        std::make_shared<Successor>(owner_.scheduler_, owner_.budget_, std::move(socket_), owner_.begin_));
  }

  void let_go(const std::string& /*why*/) override {}

  Clients& owner_;
};

Clients::Clients(Loop& loop, Scheduler& scheduler, Budget& budget, Fd listener, Owned<SSL_CTX> tls,
                 Downstream::Begin begin)
    : loop_(loop),
      scheduler_(scheduler),
      budget_(budget),
      listener_(std::move(listener)),
      tls_(std::move(tls)),
      begin_(std::move(begin)),
      watch_(loop, listener_.get()) {
  listen(true);
}

void Clients::listen(bool on) {
  if (std::exchange(listening_, on) == on) return;
  const auto on_connection = [this] {
    accept();
    scheduler_.settle();
  };
  watch_.on_readable(on ? std::function<void()>(on_connection) : nullptr);
}

// With no room a connection waits in the kernel's queue. Those that are refused close, so that is not for
// long.
void Clients::accept() {
  const auto is_idle = [](const Downstream& connection) { return connection.idle(); };
  if (!budget_.allows(Budget::for_connection) && !evict(is_idle) && !evict_stranger()) return listen(false);
  Fd fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!fd) return listen(errno != EMFILE && errno != ENFILE);
  auto socket = std::make_unique<Socket>(loop_, budget_, std::move(fd), start_server(*tls_));
  add(++last_id_, now(), std::make_shared<Handshake>(*this, std::move(socket)));
}

void Clients::add(std::uint64_t id, Time accepted_at, const std::shared_ptr<Downstream>& connection) {
  connection->id = id;
  connection->accepted_at = accepted_at;
  connection->on_closed = [this, id] {
    connections_.erase(id);
    listen(true);
  };
  connections_[id] = connection;
  connection->wake();
}

bool Clients::evict_stranger() {
  return evict([](const Downstream& connection) { return !connection.is_controller; });
}

bool Clients::evict(const std::function<bool(const Downstream&)>& expendable) {
  const Time recently = now() - time_to_speak;
  const auto oldest = std::ranges::find_if(connections_, [&](const auto& entry) {
    const Downstream& connection = *entry.second;
    return !connection.closing() && expendable(connection) &&
           (!connection.idle() || connection.last_input() < recently);
  });
  if (oldest != connections_.end()) oldest->second->close("the relay is full");
  return oldest != connections_.end();
}

void Clients::check_limits(Time time) {
  listen(true);
  for (const auto& [id, connection] : connections_) connection->check_limits(time);
}

}  // namespace leasekeeper::relay
