#pragma once

#include <memory>

#include "simulation/server.h"

namespace leasekeeper::simulation {

// What is wrong between one machine and the API server.
struct Weather {
  bool refused = false;
  bool stalled = false;  // everything waits, and goes through afterwards
  Duration requests_late{};
  Duration replies_late{};
  Duration events_late{};  // on top of that, for watch events
  Duration handshake{};    // more for a call that finds no idle connection
  Duration jitter{};       // more delay each way, by chance, which reorders
  int lost = 0;            // percent of requests, and of replies
  int throttled = 0;       // percent of requests
  Duration retry_after = 1s;
  bool denied = false;
  bool watch_denied = false;
  bool writes_fail = false;
  bool writes_rejected = false;
};

// One machine's way to the API server.
class Line {
 public:
  struct Stream {  // a watch
    Server& server;
    int watch = 0;
    int connection = 0;
    bool closed = false;
    Duration last_arrival{};
    std::function<void(LeaseReply)> on_end;
  };

  explicit Line(World& world) : world_(world) {}

  // `serve` runs when the request arrives, even if its sender has given up. `done` may never be called.
  void call(bool writes, bool fresh_connection, std::function<LeaseReply()> serve,
            std::function<void(LeaseReply)> done);
  std::shared_ptr<Stream> watch(Server& server, const Watch& watch, Server::Watcher on_change,
                                std::function<void(LeaseReply)> on_end);
  void close(Stream& stream);

  void set(Weather weather);
  void silence_connections() { first_live_connection_ = connections_ + 1; }        // new ones work
  void silence_calls() { dead_connection_ = usual_connection_ = ++connections_; }  // but not a watch
  void reset_connections();

  int requests() const { return requests_; }
  int writes() const { return writes_; }

 private:
  int connect(bool fresh);
  void travel(int connection, Duration delay, Task arrive);
  Duration delay(Duration late);
  std::optional<LeaseReply> refusal(bool writes);

  World& world_;
  Weather weather_;
  std::vector<Task> stalled_;
  std::vector<std::shared_ptr<Stream>> streams_;
  int connections_ = 0;
  int idle_connections_ = 0;
  int usual_connection_ = 0;  // the one that answered last
  int first_live_connection_ = 0;
  int dead_connection_ = -1;
  int requests_ = 0;
  int writes_ = 0;
};

}  // namespace leasekeeper::simulation
