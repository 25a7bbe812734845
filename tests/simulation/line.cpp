#include "simulation/line.h"

#include <utility>

namespace leasekeeper::simulation {

void Line::call(bool writes, bool fresh_connection, std::function<LeaseReply()> serve,
                std::function<void(LeaseReply)> done) {
  ++requests_;
  writes_ += writes ? 1 : 0;
  if (weather_.refused) return world_.after(1ms, [done = std::move(done)] { done({Outcome::unreachable}); });
  if (world_.percent(weather_.lost)) return;

  const int connection = connect(fresh_connection);
  const bool warm = !fresh_connection && idle_connections_ > 0;
  idle_connections_ = warm ? idle_connections_ - 1 : 0;
  travel(connection, delay(weather_.requests_late + (warm ? 0s : weather_.handshake)),
         [this, writes, connection, serve = std::move(serve), done = std::move(done)]() mutable {
           auto reply = refusal(writes);
           if (!reply) reply = serve();
           if (world_.percent(weather_.lost)) {
             if (world_.percent(50)) return;
             reply = {Outcome::failed};
           }
           travel(connection, delay(weather_.replies_late),
                  [this, connection, done = std::move(done), reply = std::move(*reply)]() mutable {
                    usual_connection_ = connection;
                    ++idle_connections_;
                    done(std::move(reply));
                  });
         });
}

std::shared_ptr<Line::Stream> Line::watch(Server& server, const Watch& watch, Server::Watcher on_change,
                                          std::function<void(LeaseReply)> on_end) {
  ++requests_;
  auto stream = std::make_shared<Stream>(
      Stream{.server = server, .connection = connect(watch.fresh_connection), .on_end = std::move(on_end)});
  streams_.push_back(stream);

  // Events keep their order.
  const auto forward = [this, stream = stream.get(), on_change = std::move(on_change)](const auto& change) {
    stream->last_arrival =
        std::max(stream->last_arrival, world_.now() + delay(weather_.replies_late + weather_.events_late));
    travel(stream->connection, stream->last_arrival - world_.now(), [stream, on_change, change] {
      if (!stream->closed) on_change(change);
    });
  };
  travel(stream->connection, delay(weather_.requests_late), [this, stream, watch, forward] {
    if (stream->closed) return;
    auto reply = weather_.watch_denied ? LeaseReply{Outcome::denied} : refusal(false);
    if (weather_.refused) reply = {Outcome::unreachable};
    if (reply) return stream->on_end(*reply);
    stream->watch = stream->server.watch(watch.version, forward);
  });
  return stream;
}

void Line::close(Stream& stream) {
  stream.closed = true;
  stream.server.unwatch(stream.watch);
}

void Line::set(Weather weather) {
  weather_ = weather;
  if (weather.refused) reset_connections();
  if (weather.stalled) return;
  for (auto& arrive : std::exchange(stalled_, {})) world_.after(0s, std::move(arrive));
}

void Line::reset_connections() {
  silence_connections();
  usual_connection_ = ++connections_;
  for (const auto& stream : streams_) {
    if (stream->closed) continue;
    close(*stream);
    world_.after(1ms, [stream] { stream->on_end({Outcome::failed}); });
  }
}

int Line::connect(bool fresh) { return fresh ? ++connections_ : usual_connection_; }

void Line::travel(int connection, Duration delay, Task arrive) {
  world_.after(delay, [this, connection, arrive = std::move(arrive)]() mutable {
    if (connection < first_live_connection_ || connection == dead_connection_) return;
    if (weather_.stalled) return stalled_.push_back(std::move(arrive));
    arrive();
  });
}

Duration Line::delay(Duration late) { return late + world_.between(500us, 5ms + weather_.jitter); }

std::optional<LeaseReply> Line::refusal(bool writes) {
  if (weather_.denied) return LeaseReply{Outcome::denied};
  if (world_.percent(weather_.throttled)) return LeaseReply{Outcome::throttled, {}, weather_.retry_after};
  if (writes && weather_.writes_rejected) return LeaseReply{Outcome::rejected};
  if (writes && weather_.writes_fail) return LeaseReply{Outcome::failed};
  return std::nullopt;
}

}  // namespace leasekeeper::simulation
