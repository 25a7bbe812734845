#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "relay/exchange.h"
#include "relay/socket.h"

namespace leasekeeper::relay {

class Connection;

// Connections never call each other. One changes an Exchange, which wakes the other, and that runs
// afterwards. So none is entered twice, and each writes what has come for all its streams at once.
class Scheduler {
 public:
  explicit Scheduler(std::function<void()> settle) : settle_(std::move(settle)) {}

  bool idle() const { return awake_.empty(); }
  bool run_next();                    // false if no connection is awake
  void settle() const { settle_(); }  // follows each event of the loop's: runs them until none is

 private:
  friend class Connection;

  std::function<void()> settle_;
  std::deque<std::shared_ptr<Connection>> awake_;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Scheduler& scheduler, std::unique_ptr<Socket> socket);
  virtual ~Connection() = default;

  void wake();
  virtual void notice(StreamId /*stream*/) { wake(); }  // its exchange has changed
  virtual void check_limits(Time time) = 0;             // about twice a second

  void close(std::string why);  // takes effect when it next runs
  bool closing() const { return closing_.has_value(); }
  const Socket* socket() const { return socket_.get(); }
  std::function<void()> on_closed;  // for its owner to let go

 protected:
  virtual void advance() = 0;                       // does all that can be done now
  virtual void let_go(const std::string& why) = 0;  // of its exchanges, since it is closing

  std::unique_ptr<Socket> socket_;

 private:
  friend class Scheduler;
  void run();

  Scheduler& scheduler_;
  std::optional<std::string> closing_;
  bool awake_ = false;
};

// From a client.
class Downstream : public Connection {
 public:
  // Makes the exchange for a request whose head has come.
  using Begin = std::function<std::shared_ptr<Exchange>(Downstream& client, StreamId stream, Head head)>;

  static constexpr Duration stall_limit = 10s;  // for a request's head, and for each piece of its body
  static constexpr Duration idle_limit = 2min;  // longer than Go's, so that it is the client which closes

  using Connection::Connection;

  virtual bool multiplexes() const { return false; }
  virtual bool idle() const = 0;
  virtual std::size_t held() const { return socket_ ? socket_->held() : 0; }  // apart from its exchanges
  Time last_input() const { return socket_ ? socket_->last_input() : never; }

  std::uint64_t id = 0;
  Time accepted_at;
  bool has_asked = false;
  bool is_controller = false;  // a request on it has had the keeper's own credentials
};

// The same for every request to the API server.
struct Origin {
  std::string authority;
  std::string path;  // what a front end wants before the request's own
};

// To the API server.
class Upstream : public Connection {
 public:
  // client-go pings after 30 s of quiet, and gives up 15 s later. The relay has the same patience with a
  // request, but ends a watch sooner, since that costs its client nothing.
  static constexpr Duration ping_after = 5s;
  static constexpr Duration ping_limit = 15s;
  static constexpr Duration quiet_limit = 30s;
  static constexpr Duration dead_limit = 45s;
  static constexpr Duration response_limit = 75s;  // the API server answers within 60 s

  using Connection::Connection;

  virtual bool has_room() const = 0;
  virtual void send(std::shared_ptr<Exchange> exchange, const Origin& origin) = 0;
  virtual bool idle() const = 0;

  // The keeper's own connection has died without a word, and so may any that has been silent since then.
  virtual void check_alive(Time silent_since) = 0;
  // When it sent a ping whose answer is overdue. Otherwise `never`.
  virtual Time in_doubt_since(Time /*time*/) const { return never; }
  // A connection that was begun after that ping works, so this one is most likely dead.
  virtual void on_overtaken() {}
  // A client has connected, which without the relay would have dialled anew.
  virtual void on_new_client() {}

  bool retired = false;  // it takes no more requests, and closes when it is idle
};

}  // namespace leasekeeper::relay
