#include "relay/pool.h"

#include <algorithm>
#include <utility>

#include "relay/http1_upstream.h"
#include "relay/http2_upstream.h"

namespace leasekeeper::relay {
namespace {

// Handshakes take memory here and processor time in a server that may just have come back.
constexpr std::size_t most_attempts = 32;
constexpr std::size_t most_idle = 64;

// Between attempts: for a new request after one that failed, or behind one that hangs; and for those that
// have already waited through one.
constexpr Duration after_failure = 250ms;
constexpr Duration after_silence = 1s;
constexpr Duration first_backoff = 1s;
constexpr Duration longest_backoff = 5s;
constexpr Duration while_server_is_away = 1min;  // The keeper tells when it is back.

// When a stall ends, the answer to an old ping and a new handshake come at about the same time.
constexpr Duration head_start = 1s;

}  // namespace

Pool::Pool(Loop& loop, Scheduler& scheduler, Budget& budget, Route route)
    : scheduler_(scheduler), budget_(budget), dialler_(loop, budget, std::move(route)), timer_(loop, [this] {
        timer_at_ = never;
        scheduler_.settle();
      }) {}

void Pool::set_route(Route route) {
  if (!dialler_.set_route(std::move(route))) return;
  for (auto& lane : lanes_) {
    for (const auto& connection : lane.connections) connection->retired = true;
    lane.attempts.clear();
    lane.backoff = {};
  }
}

void Pool::send(std::shared_ptr<Exchange> exchange, bool lent) {
  auto& lane = lanes_.at((lent ? 2 : 0) + (exchange->request.upgrade.empty() ? 0 : 1));
  lane.waiting.push_back({std::move(exchange), now()});
}

void Pool::advance() {
  for (auto& lane : lanes_) {
    if (lane.lent && !route().has_credentials) continue;
    assign(lane);
    if (lane.waiting.empty() && !lane.wants_spare) continue;
    while (next_dial(lane) <= now()) dial(lane);
    if (const Time next = next_dial(lane); next < timer_at_) timer_.set(timer_at_ = next);
  }
}

// The oldest connection is filled first, so that those which a burst needed fall idle.
void Pool::assign(Lane& lane) {
  auto next = lane.connections.begin();
  while (!lane.waiting.empty()) {
    if (!lane.waiting.front().exchange->over()) {
      next = std::find_if(next, lane.connections.end(), [](const auto& connection) {
        return !connection->retired && !connection->closing() && connection->has_room();
      });
      if (next == lane.connections.end()) return;
    }
    auto exchange = std::move(lane.waiting.front().exchange);
    lane.waiting.pop_front();
    if (!exchange->over() && exchange->may_send()) (*next)->send(std::move(exchange), dialler_.origin());
  }
}

Time Pool::next_dial(const Lane& lane) const {
  if ((lane.waiting.empty() && !lane.wants_spare) || lane.attempts.size() >= most_attempts) return never;
  const std::size_t needed = lane.multiplexes ? 1 : lane.waiting.size();
  if (lane.backoff == 0s && lane.attempts.size() < needed) return long_ago;
  const bool new_request = !lane.waiting.empty() && lane.waiting.back().since > lane.dialled_at;
  if (new_request) return lane.dialled_at + (lane.attempts.empty() ? after_failure : after_silence);
  if (server_away_) return lane.dialled_at + while_server_is_away;
  return lane.dialled_at + (lane.attempts.empty() ? lane.backoff : longest_backoff);
}

void Pool::dial(Lane& lane) {
  if (!budget_.allows(Budget::for_lease)) {
    for (const auto& waiting : std::exchange(lane.waiting, {})) waiting.exchange->on_no_room();
    lane.wants_spare = false;
    return;
  }
  lane.dialled_at = now();
  const auto attempt = lane.attempts.insert(lane.attempts.end(), {lane.dialled_at});
  attempt->handle = dialler_.dial(lane.lent, !lane.upgrades, [this, &lane, attempt](Dialler::Result result) {
    on_dialled(lane, attempt, std::move(result));
    scheduler_.settle();
  });
}

void Pool::on_dialled(Lane& lane, std::list<Attempt>::iterator attempt, Dialler::Result result) {
  const Time began = attempt->began;
  lane.attempts.erase(attempt);
  if (!result.socket) {
    lane.backoff = std::clamp(2 * lane.backoff, first_backoff, longest_backoff);
    // Those that came later get an attempt of their own, as they would without the relay.
    for (const auto& waiting : lane.waiting) {
      if (waiting.since <= began) waiting.exchange->on_unreachable(result.error, result.failure);
    }
    return;
  }

  lane.backoff = {};
  lane.worked_from = began;
  lane.worked_at = now();
  lane.wants_spare = false;
  lane.multiplexes = result.socket->speaks_http2();
  std::shared_ptr<Upstream> connection;
  if (lane.multiplexes) {
    lane.attempts.clear();
    connection = std::make_shared<Http2Upstream>(scheduler_, budget_, std::move(result.socket));
  } else {
    connection = std::make_shared<Http1Upstream>(scheduler_, std::move(result.socket));
  }
  const auto place = lane.connections.insert(lane.connections.end(), connection);
  connection->on_closed = [&lane, place] { lane.connections.erase(place); };
  connection->wake();
}

void Pool::check_limits(Time time) {
  for (auto& lane : lanes_) {
    lane.waiting.remove_if([](const Waiting& waiting) { return waiting.exchange->over(); });
    lane.attempts.remove_if([&](const Attempt& attempt) { return time > attempt.began + Dialler::timeout; });
    lane.wants_spare = false;
    std::size_t idle = 0;
    for (const auto& connection : lane.connections) {
      connection->check_limits(time);
      const Time doubted = connection->in_doubt_since(time);
      if (connection->idle()) {
        if (connection->retired || doubted != never || ++idle > most_idle)
          connection->close("it is not needed");
      } else if (doubted < lane.worked_from) {
        if (time >= lane.worked_at + head_start) connection->on_overtaken();
      } else if (doubted != never) {
        lane.wants_spare = true;
      }
    }
  }
}

void Pool::on_new_client() {
  for (const auto& lane : lanes_) {
    for (const auto& connection : lane.connections) connection->on_new_client();
  }
}

// The path works again, so an attempt that has hung since the outage is not waited for.
void Pool::check_alive(Time silent_since) {
  for (auto& lane : lanes_) {
    for (const auto& connection : lane.connections) connection->check_alive(silent_since);
    lane.backoff = {};
    lane.dialled_at = long_ago;
    if (lane.attempts.size() >= most_attempts) lane.attempts.clear();
  }
}

}  // namespace leasekeeper::relay
