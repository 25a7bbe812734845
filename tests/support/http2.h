#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "support/http_server.h"
#include "support/wait.h"

// HTTP/2 over TLS on loopback, with a say in each stream.
namespace leasekeeper::support {

class Http2Client {
 public:
  enum class Reading { keep, discard, never };  // `never` opens the stream's window no further

  struct Reply {
    int id = 0;
    Reading reading = Reading::keep;
    int status = 0;
    std::map<std::string, std::string> headers;
    std::string body;
    std::size_t received = 0;
    bool over = false;
    bool complete = false;  // it ended with neither a reset nor the loss of the connection
  };

  explicit Http2Client(int port, std::string token = "");
  ~Http2Client();

  // Nothing moves but in poll(), await() and fetch().
  Reply& send(const std::string& method, const std::string& path, std::string body = "",
              Reading reading = Reading::keep, const std::map<std::string, std::string>& headers = {});
  void cancel(const Reply& reply);
  void poll();
  void await(const Condition& condition);  // throws if it does not come true
  const Reply& fetch(const std::string& method, const std::string& path, std::string body = "");

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

// For what a real API server cannot be made to do.
class Http2Server {
 public:
  enum class Act {
    echo,       // 200, with the request's body or else one line
    hang,       // no reply
    watch,      // 200 and one line, and then nothing
    flood,      // 200, and a body with no end
    break_off,  // 200 and one line, and then a reset
    refuse,     // REFUSED_STREAM
    go_away,    // a GOAWAY that leaves this request out
    hang_up,    // closes the connection
    go_deaf,    // 200 and one line, and reads no more from the connection until hear()
  };

  // Called on the connection's thread, once a request is whole.
  using Handler = std::function<Act(const std::string& method, const std::string& path)>;

  Http2Server(int port, Handler handler, const Certificate& certificate, unsigned most_streams = 100);
  ~Http2Server();

  void hear() { deaf_ = false; }

  std::atomic<int> connections = 0;  // so far
  std::atomic<int> open_connections = 0;
  std::atomic<int> open_streams = 0;
  std::atomic<std::size_t> flooded = 0;  // bytes

 private:
  class Connection;
  struct State;

  std::atomic<bool> deaf_ = false;
  std::unique_ptr<State> state_;
};

}  // namespace leasekeeper::support
