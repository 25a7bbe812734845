#include "relay/relay.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "relay/api_call.h"
#include "relay/clients.h"
#include "relay/tls.h"

namespace leasekeeper::relay {
namespace {

constexpr Duration sweep_interval = 500ms;
constexpr Duration log_interval = 10s;
constexpr std::size_t most_notes_at_once = 256;
constexpr rlim_t wanted_descriptors = 8192;
constexpr rlim_t keepers_descriptors = 400;  // and those of attempts to connect

// The soft limit is raised, as Go programs raise theirs.
std::size_t socket_limit() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = std::max(descriptors.rlim_cur, std::min(descriptors.rlim_max, wanted_descriptors));
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp(descriptors.rlim_cur, keepers_descriptors + 32, wanted_descriptors) - keepers_descriptors;
}

}  // namespace

// All of it runs on the relay's thread.
class Relay::Server {
 public:
  Server(Loop& loop, Loop& keeper_loop, Fd socket, const kube::TlsFiles& certificate, Route route,
         Listener listener)
      : keeper_loop_(keeper_loop),
        listener_(std::move(listener)),
        shared_{.budget = {.most_sockets = socket_limit()},
                .tell_keeper = [this](Event event) { tell_keeper(std::move(event)); },
                .evict_stranger = [this] { return clients_.evict_stranger(); },
                .pool = &pool_},
        pool_(loop, scheduler_, shared_.budget, std::move(route)),
        clients_(loop, scheduler_, shared_.budget, std::move(socket), server_context(certificate),
                 [this](Downstream& client, StreamId stream, Head head) {
                   if (!std::exchange(client.has_asked, true)) pool_.on_new_client();
                   return ApiCall::begin(shared_, client, stream, std::move(head));
                 }),
        sweep_timer_(loop, [this] { sweep(); }),
        abort_timer_(loop, [this] { settle(); }) {
    sweep_timer_.set_after(sweep_interval);
  }

  void set_route(Route route) {
    try {
      pool_.set_route(std::move(route));
    } catch (const std::runtime_error& error) {
      log::warn("the relay keeps the credentials in use: {}", error.what());
    }
    settle();
  }

  void perform(const Action& action) {
    std::visit([this](const auto& decided) { on(decided); }, action);
    settle();
  }

 private:
  void on(const Respond& respond) {
    const auto call = shared_.calls.find(respond.id.number);
    if (call != shared_.calls.end()) call->second->on_response_from_keeper(respond);
  }

  void on(const WriteGate& gate) {
    const auto last = std::exchange(shared_.gate, gate);
    if (!last) {
      for (const auto& [number, call] : shared_.calls) call->on_first_gate();
    } else if (gate.gone_at != last->gone_at) {
      // What the last process sent must not be read later, and taken for a standby's. A connection that was
      // accepted since cannot hold a request of that process, which would have needed a handshake.
      for (const auto& [id, client] : clients_.all()) {
        if (client->accepted_at <= gate.gone_at) client->close("its process has gone");
      }
    }
    abort_timer_.set(gate.abort_at);
  }

  void on(const EndWatch& end) {
    const auto call = shared_.calls.find(end.call);
    if (call != shared_.calls.end()) call->second->end_unread_watch();
  }

  void on(const Relist&) {
    shared_.relists.begin();
    for (const auto& [number, call] : shared_.calls) call->on_rewind();
  }

  void on(const ReleaseReads&) {
    pool_.check_alive(long_ago);
    for (const auto& [number, call] : shared_.calls) call->release();
  }

  void on(const Brake& brake) { shared_.brake_line.brake = brake; }
  void on(const HoldReads& hold) { shared_.hold_limit = hold.limit; }
  void on(const CheckConnections& check) { pool_.check_alive(check.silent_since); }
  void on(const ServerAway& server) { pool_.set_server_away(server.away); }
  void on(const auto& /*not_for_the_relay*/) {}

  void tell_keeper(Event event) {
    keeper_loop_.post([this, event = std::move(event)] { listener_.on_event(event); });
  }

  // Follows every event. The fence comes first, also after this process was stopped for a while.
  void settle() {
    do {
      if (shared_.writes_in_flight > 0 && now() >= shared_.gate->abort_at) {
        for (const auto& [number, call] : shared_.calls) call->on_permit_over();
      }
      if (scheduler_.idle()) advance_brake_line();
      if (scheduler_.idle()) pool_.advance();
      if (scheduler_.idle() && shared_.budget.held > Budget::most_held) shed();
    } while (scheduler_.run_next());

    if (shared_.notes.watches.size() >= most_notes_at_once) tell_keeper(std::exchange(shared_.notes, {}));
    const auto drain = shared_.gate ? shared_.gate->drain : 0;
    if (drain != 0 && shared_.writes_in_flight == 0 && std::exchange(drained_, drain) != drain)
      tell_keeper(WritesDrained{drain});
  }

  void advance_brake_line() {
    for (auto& line = shared_.brake_line; !line.waiting.empty() && !line.is_full();
         line.waiting.pop_front()) {
      if (const auto call = shared_.calls.find(line.waiting.front()); call != shared_.calls.end())
        call->second->leave_brake_line();
    }
  }

  // Frees an eighth of what may be held. Watches go first, since their clients only watch again, and
  // connections that carry many exchanges go last.
  void shed() {
    struct Holder {
      int rank;
      std::size_t held;
      ApiCall* call;
      Downstream* client;
    };
    constexpr std::size_t trifle = 1 << 10;
    std::vector<Holder> holders;
    for (const auto& [number, call] : shared_.calls) {
      if (call->held() > trifle)
        holders.push_back({call->is_open_watch() ? 2 : 1, call->held(), call, nullptr});
    }
    for (const auto& [id, client] : clients_.all()) {
      if (client->held() > trifle)
        holders.push_back({client->multiplexes() ? 0 : 1, client->held(), nullptr, &*client});
    }
    std::ranges::sort(holders, std::greater(),
                      [](const Holder& one) { return std::pair(one.rank, one.held); });

    std::size_t left = shared_.budget.held;
    for (const auto& [rank, held, call, client] : holders) {
      if (left <= Budget::most_held / 8 * 7) return;
      left -= held;
      if (call != nullptr) {
        call->shed();
      } else {
        ++shared_.troubles
              ["closed with their connections, since the relay holds too much that has not been read"];
        client->close("it holds too much");
      }
    }
  }

  // One timer serves every limit, since each timer would take a descriptor.
  void sweep() {
    const Time time = now();
    shared_.counts.watches = 0;
    for (const auto& [number, call] : shared_.calls) {
      call->check_limits(time);
      shared_.counts.watches += call->watching() ? 1 : 0;
    }
    clients_.check_limits(time);
    pool_.check_limits(time);
    settle();
    report(time);
    sweep_timer_.set_after(sweep_interval);
  }

  void report(Time time) {
    auto& traffic = shared_.traffic;
    traffic.unanswered = shared_.brake_line.unanswered;
    if (traffic.requests > 0 || traffic.writes || traffic.reads_wait || traffic.unanswered > 1 ||
        traffic.braked > 0)
      tell_keeper(std::exchange(shared_.traffic, {}));
    if (!shared_.notes.watches.empty() || !shared_.notes.tokens.empty())
      tell_keeper(std::exchange(shared_.notes, {}));
    if (reported_ != shared_.counts) {
      reported_ = shared_.counts;
      keeper_loop_.post([this, counts = reported_] { listener_.on_counts(counts); });
    }
    if (shared_.troubles.empty() || time < logged_at_ + log_interval) return;
    logged_at_ = time;
    for (const auto& [what, count] : std::exchange(shared_.troubles, {}))
      log::warn("{} of the controller's requests {} {}", count, count == 1 ? "was" : "were", what);
  }

  Loop& keeper_loop_;
  const Listener listener_;
  Shared shared_;
  Scheduler scheduler_{[this] { settle(); }};
  Pool pool_;
  Clients clients_;
  std::uint64_t drained_ = 0;
  Counts reported_;
  Time logged_at_ = long_ago;
  Timer sweep_timer_;
  Timer abort_timer_;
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
          log::flush_in_haste();
          ::_exit(1);
        }
      }) {}

Relay::~Relay() {
  loop_.post([this] { loop_.stop(); });
}

void Relay::set_route(Route route) {
  loop_.post([this, route = std::move(route)] { server_->set_route(route); });
}

void Relay::perform(const Action& action) {
  loop_.post([this, action] { server_->perform(action); });
}

}  // namespace leasekeeper::relay
