#include "support/proxy.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <list>
#include <optional>
#include <thread>

#include "base/loop.h"

namespace leasekeeper::support {
namespace {

struct Chunk {
  Time arrived;
  std::string bytes;  // empty: the sender closed
};

// One side of a connection, and what it has sent that the other has yet to get.
struct End {
  End(Loop& loop, Fd fd) : socket(std::move(fd)), watch(loop, socket.get()) {}

  std::size_t receive() {
    char buffer[65536];
    const auto size = ::recv(socket.get(), buffer, sizeof buffer, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return 0;
    sent.push_back({now(), std::string(buffer, std::max<ssize_t>(size, 0))});
    closed = size <= 0;
    if (closed) watch.on_readable({});
    return sent.back().bytes.size();
  }

  Fd socket;
  FdWatch watch;
  std::deque<Chunk> sent;
  bool closed = false;
};

struct Connection {
  Connection(Loop& loop, Fd accepted, Fd upstream, const std::function<void(Connection&)>& pump)
      : client(loop, std::move(accepted)),
        server(loop, std::move(upstream)),
        timer(loop, [this, pump] { pump(*this); }) {
    for (End* end : {&client, &server}) {
      end->watch.on_readable([this, end, pump] {
        const auto size = end->receive();
        if (end == &server) uncounted += size;
        pump(*this);
      });
    }
  }

  // Passes on what has waited for `delay`. False once the connection is over.
  bool forward(End& from, End& to, Duration delay) {
    for (; !from.sent.empty(); from.sent.pop_front()) {
      auto& [arrived, bytes] = from.sent.front();
      if (now() < arrived + delay) return retry_at(arrived + delay);
      if (bytes.empty()) return false;
      const auto size = ::send(to.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      // What a client sent before it left still reaches the server, so that a write can commit late.
      if (size < 0 && errno != EAGAIN) continue;
      unanswered = &from == &client;
      if (!bytes.erase(0, std::max<ssize_t>(size, 0)).empty()) return retry_at(now() + 1ms);
    }
    return true;
  }

  bool retry_at(Time when) {
    next_try = std::min(next_try, when);
    return true;
  }

  End client;
  End server;
  Timer timer;
  Time next_try = never;
  std::size_t uncounted = 0;
  bool unanswered = false;
  bool held = false;
  bool silent = false;
};

}  // namespace

struct Proxy::Relay {
  Relay(int target, Loopback where) : target_port(target), loopback(where), port(reserve_port(where)) {
    listen();
    thread = std::jthread([this] {
      block_all_signals();
      loop.run();
    });
  }

  ~Relay() {
    loop.post([this] { loop.stop(); });
  }

  // Makes a change on the relay's thread, and waits for it.
  void change(const std::function<void()>& work) {
    const auto done = std::make_shared<std::promise<void>>();
    loop.post([this, &work, done] {
      work();
      for (auto next = connections.begin(); next != connections.end();) pump(*next++);
      done->set_value();
    });
    done->get_future().wait();
  }

  void listen() {
    if (listener) return;
    listener.emplace(loop, listen_on(port, loopback));
    ::fcntl(listener->socket.get(), F_SETFL, O_NONBLOCK);
    listener->watch.on_readable([this] { accept(); });
  }

  void accept() {
    Fd client = accept_from(listener->socket);
    if (!client) return;
    ++accepted;
    if (hangs_up) return;
    if (Fd server = connect_to(target_port)) {
      connections.emplace_back(loop, std::move(client), std::move(server), [this](auto& c) { pump(c); });
    }
  }

  void pump(Connection& connection) {
    bytes_from_server += std::exchange(connection.uncounted, 0);
    if (!carry(connection)) connections.remove_if([&](const auto& other) { return &other == &connection; });
  }

  bool carry(Connection& connection) const {
    if (connection.silent) {
      connection.client.sent.clear();
      connection.server.sent.clear();
      return !connection.client.closed;
    }
    if (stalled) return true;
    connection.next_try = never;
    const bool open = connection.forward(connection.client, connection.server, 0s) &&
                      (connection.held || connection.forward(connection.server, connection.client, delay));
    connection.timer.set(connection.next_try);
    return open;
  }

  int silence(bool only_unanswered) {
    int count = 0;
    change([&] {
      for (auto& connection : connections) {
        if (only_unanswered && !connection.unanswered) continue;
        if (!std::exchange(connection.silent, true)) ++count;
      }
    });
    return count;
  }

  int target_port;
  const Loopback loopback;
  const int port;
  Loop loop;
  std::optional<End> listener;
  std::list<Connection> connections;
  bool stalled = false;
  bool hangs_up = false;
  Duration delay{};
  std::atomic<int> accepted = 0;
  std::atomic<std::size_t> bytes_from_server = 0;
  std::jthread thread;  // last, so that it ends first
};

Proxy::Proxy(int target_port, Loopback listen_on) : relay_(std::make_unique<Relay>(target_port, listen_on)) {}
Proxy::~Proxy() = default;

int Proxy::port() const { return relay_->port; }
std::string Proxy::url() const { return "https://" + address(relay_->port, relay_->loopback); }
int Proxy::connections_accepted() const { return relay_->accepted; }
std::size_t Proxy::bytes_from_server() const { return relay_->bytes_from_server; }

int Proxy::connections_open() const {
  std::size_t count = 0;
  relay_->change([&] { count = relay_->connections.size(); });
  return static_cast<int>(count);
}

void Proxy::stall() {
  relay_->change([this] { relay_->stalled = true; });
}

void Proxy::refuse() {
  relay_->change([this] {
    relay_->listener.reset();
    relay_->connections.clear();
  });
}

void Proxy::hang_up() {
  relay_->change([this] {
    relay_->hangs_up = true;
    relay_->connections.clear();
  });
}

void Proxy::delay_replies(Duration delay) {
  relay_->change([&] { relay_->delay = delay; });
}

void Proxy::hold_replies() {
  relay_->change([this] {
    for (auto& connection : relay_->connections) connection.held = true;
  });
}

void Proxy::heal() {
  relay_->change([this] {
    relay_->stalled = false;
    relay_->hangs_up = false;
    relay_->delay = 0s;
    for (auto& connection : relay_->connections) connection.held = false;
    relay_->listen();
  });
}

void Proxy::route_to(int target_port) {
  relay_->change([&] { relay_->target_port = target_port; });
}

int Proxy::silence_open_connections() { return relay_->silence(false); }
int Proxy::silence_unanswered_connections() { return relay_->silence(true); }

}  // namespace leasekeeper::support
