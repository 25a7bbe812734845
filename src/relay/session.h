#pragma once

#include <optional>

#include "relay/api_request.h"
#include "relay/http_parser.h"
#include "relay/relay.h"
#include "relay/upstream.h"
#include "relay/watch_events.h"

namespace leasekeeper::relay {

// What the sessions of one relay have in common.
struct Shared {
  Loop& loop;
  Upstream upstream;
  std::function<void(std::uint64_t session)> wake;
  std::function<void(Event)> tell_keeper;
  WriteGate gate;
  int writes_in_flight = 0;  // sent to the API server, and neither answered nor given up
  Counts counts;
  RelayTraffic traffic;
};

// One client's connection, and the request that is on it. It reads from one side only while the other has
// taken all that came before, so it holds a read's worth at most. A request that may have reached the API
// server is never sent again.
class Session {
 public:
  Session(Shared& shared, std::uint64_t id, Fd socket, Owned<SSL> tls);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Does all that can be done now. It follows every other call. False once the session is over.
  bool advance();

  void on_response_from_keeper(const Respond& respond);
  void on_path_lost(Time silent_since);
  void check_limits();
  void close_client() { client_.reset(); }

  bool watching() const { return exchange_ && exchange_->api.is_watch(); }
  bool expendable() const { return !is_controller_ && !(exchange_ && exchange_->in_flight); }

 private:
  enum class Stage {
    lease_body,  // reading a write of a Lease, which the keeper needs whole
    with_keeper,
    connecting,
    relaying,
    tunnel,  // after 101 Switching Protocols
  };

  struct Exchange {
    ApiRequest api;
    Stage stage = Stage::connecting;
    Time since = now();  // of the stage
    bool lent = false;
    std::string lease_body;
    std::string passed_because;  // why a write of a Lease goes on untouched

    kube::CallHandle connecting;
    Time connect_at = long_ago;
    std::unique_ptr<Stream> upstream;
    bool in_flight = false;
    Time give_up_at = never;
    std::optional<HttpParser> response;
    bool responding = false;  // the client has the response's head
    bool request_chunked = false;
    bool response_chunked = false;
    WatchEvents events{""};
  };

  // The request
  bool step();
  bool read_request_head();
  bool is_controller(const Head& head) const;
  bool read_lease_body();
  void ask_keeper(std::optional<LeaseRequest::Write> write);
  bool connect();
  void on_connected(std::unique_ptr<Stream> stream, const std::string& error);
  void send_request();
  bool relay_request_body();

  // The response
  bool relay_response();
  void begin_response(std::string& out);
  bool relay_tunnel();
  void lose_upstream(const std::string& why);
  void reply(int status, const std::string& body, std::string_view headers = {});
  void refuse(int status, std::string_view reason, const std::string& message, bool retry = false);
  void count(int status);
  void land();
  void finish();

  bool wants_client_input() const;
  bool wants_upstream_input() const;

  Shared& shared_;
  const std::uint64_t id_;
  std::uint64_t requests_ = 0;
  std::optional<Stream> client_;  // none once it has gone; a write in flight is still seen to its end
  HttpParser request_{HttpParser::Kind::request};
  std::optional<Exchange> exchange_;
  Time head_due_;
  Time closing_until_ = never;
  bool is_controller_ = false;
};

}  // namespace leasekeeper::relay
