#include "relay/relay.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "relay/session.h"

namespace leasekeeper::relay {
namespace {

constexpr Duration sweep_interval = 500ms;
constexpr Duration longest_idle = 30s;  // well before the API server or a load balancer would close it
constexpr std::size_t most_sessions = 4096;
constexpr std::size_t keepers_descriptors = 400;  // and those of idle connections and of attempts to connect

// Each session may need two descriptors, so the soft limit is raised as Go programs raise theirs.
std::size_t session_limit() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur =
      std::max(descriptors.rlim_cur, std::min<rlim_t>(descriptors.rlim_max, 4 * most_sessions));
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  const auto spare = std::max(descriptors.rlim_cur, keepers_descriptors) - keepers_descriptors;
  return std::clamp<std::size_t>(spare / 2, 16, most_sessions);
}

}  // namespace

// All of it runs on the relay's thread.
class Relay::Server {
 public:
  Server(Loop& loop, Loop& keeper_loop, Fd socket, const kube::TlsFiles& certificate, Route route,
         Listener listener)
      : keeper_loop_(keeper_loop),
        listener_(std::move(listener)),
        socket_(std::move(socket)),
        tls_(server_context(certificate)),
        shared_{.loop = loop,
                .upstream = {loop, std::move(route)},
                .wake = [this](std::uint64_t id) { visit(id, [](Session&) {}); },
                .tell_keeper = [this](Event event) { tell_keeper(std::move(event)); }} {
    sweep();
  }

  void set_route(Route route) {
    try {
      shared_.upstream.set_route(std::move(route));
    } catch (const std::runtime_error& error) {
      log::warn("the relay keeps the credentials in use: {}", error.what());
    }
  }

  void perform(const Respond& respond) {
    visit(respond.id.session, [&](Session& session) { session.on_response_from_keeper(respond); });
  }

  void perform(const WriteGate& gate) {
    // What the last process sent must not be read later, and taken for a standby's.
    if (shared_.gate.drain != 0 && gate.drain == 0 && !gate.same_process)
      visit_all([](Session& session) { session.close_client(); });
    shared_.gate = gate;
    abort_timer_.set(gate.abort_at);
    report_if_drained();
  }

  void perform(const DropConnections& drop) {
    shared_.upstream.close_idle_since(drop.silent_since);
    visit_all([&](Session& session) { session.on_path_lost(drop.silent_since); });
  }

 private:
  void tell_keeper(Event event) {
    keeper_loop_.post([this, event = std::move(event)] { listener_.on_event(event); });
  }

  // Every call into a session goes through here, and is followed by whatever that session can then do.
  void visit(std::uint64_t id, const auto& work) {
    const auto found = sessions_.find(id);
    if (found == sessions_.end()) return;
    work(found->second);
    if (!found->second.advance()) sessions_.erase(found);
    report_if_drained();
  }

  void visit_all(const auto& work) {
    for (auto next = sessions_.begin(); next != sessions_.end();) visit(next++->first, work);
  }

  void report_if_drained() {
    if (shared_.gate.drain == drained_ || shared_.gate.drain == 0 || shared_.writes_in_flight > 0) return;
    drained_ = shared_.gate.drain;
    tell_keeper(WritesDrained{drained_});
  }

  void accept() {
    Fd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      if (errno == EMFILE || errno == ENFILE) accept_watch_.on_readable(nullptr);  // until the next sweep
      return;
    }
    if (sessions_.size() >= session_limit_) {
      // Strangers cannot keep the controller out.
      const auto oldest = std::find_if(sessions_.begin(), sessions_.end(),
                                       [](const auto& entry) { return entry.second.expendable(); });
      if (oldest == sessions_.end()) return;
      sessions_.erase(oldest);
    }
    Owned<SSL> tls(SSL_new(tls_.get()));
    if (!tls) return;
    SSL_set_accept_state(tls.get());
    const auto id = ++last_id_;
    sessions_.try_emplace(id, shared_, id, std::move(socket), std::move(tls));
    shared_.wake(id);
  }

  // One timer serves every session's limits, since each timer would take a descriptor.
  void sweep() {
    accept_watch_.on_readable([this] { accept(); });
    shared_.upstream.close_idle_since(now() - longest_idle);
    shared_.counts.watches = 0;
    visit_all([this](Session& session) {
      session.check_limits();
      shared_.counts.watches += session.watching() ? 1 : 0;
    });

    if (shared_.traffic.requests > 0) tell_keeper(std::exchange(shared_.traffic, {}));
    if (reported_ != shared_.counts) {
      reported_ = shared_.counts;
      keeper_loop_.post([this, counts = reported_] { listener_.on_counts(counts); });
    }
    sweep_timer_.set_after(sweep_interval);
  }

  Loop& keeper_loop_;
  const Listener listener_;
  const Fd socket_;
  const Owned<SSL_CTX> tls_;
  const std::size_t session_limit_ = session_limit();
  Shared shared_;
  std::map<std::uint64_t, Session> sessions_;
  std::uint64_t last_id_ = 0;
  std::uint64_t drained_ = 0;
  Counts reported_;
  FdWatch accept_watch_{shared_.loop, socket_.get()};
  Timer sweep_timer_{shared_.loop, [this] { sweep(); }};
  Timer abort_timer_{shared_.loop, [this] { visit_all([](Session&) {}); }};
};

Relay::Relay(Loop& keeper_loop, Fd socket, const kube::TlsFiles& certificate, Route route, Listener listener)
    : server_(std::make_unique<Server>(loop_, keeper_loop, std::move(socket), certificate, std::move(route),
                                       std::move(listener))),
      thread_([this] {
        block_all_signals();
        try {
          loop_.run();
        } catch (const std::exception& error) {
          // A keeper that is started again within the permit costs the controller nothing.
          log::error("the relay has failed: {}", error.what());
          log::flush();
          ::_exit(1);
        }
      }) {}

Relay::~Relay() {
  loop_.post([this] { loop_.stop(); });
}

void Relay::set_route(Route route) {
  loop_.post([this, route = std::move(route)] { server_->set_route(route); });
}

void Relay::perform(const Respond& respond) {
  loop_.post([this, respond] { server_->perform(respond); });
}

void Relay::perform(const WriteGate& gate) {
  loop_.post([this, gate] { server_->perform(gate); });
}

void Relay::perform(const DropConnections& drop) {
  loop_.post([this, drop] { server_->perform(drop); });
}

}  // namespace leasekeeper::relay
