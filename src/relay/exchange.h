#pragma once

#include <memory>

#include "core/clock.h"
#include "relay/message.h"

namespace leasekeeper::relay {

class Connection;
using StreamId = std::int32_t;  // 0 in HTTP/1.1

enum class DialFailure {
  unreachable,
  hung_up,     // the peer took the connection, and closed it in the handshake
  distrusted,  // TLS found a fault, which no waiting will mend
};

// One request and its response, between a client's connection and one to the API server. Each of the two
// reports what arrives, and reads here what it has to send. Neither takes in more than a window beyond what
// the other has taken out. What the events mean for Kubernetes is for ApiCall, which derives from this.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Budget& budget, Connection& client, StreamId stream, Head head);
  virtual ~Exchange() = default;

  // From the client's connection
  virtual void on_request_data(std::string_view bytes);
  virtual void on_request_end();
  virtual void on_client_gone();
  void refuse(int status, std::string_view reason, const std::string& message, bool retry = false);
  void wake_server() const;

  // From the pool, while the request waits for a connection
  virtual bool may_send() = 0;  // asked at the last moment. If not, it has been dealt with.
  virtual void on_unreachable(const std::string& why, DialFailure failure) = 0;
  virtual void on_no_room() = 0;

  // From the server's connection
  virtual std::string credentials() const = 0;  // as header lines
  void attach(Connection& server, StreamId stream) { server_ = {&server, stream}; }
  void detach() { server_ = {}; }
  virtual void on_response(Head head);
  virtual void on_response_data(std::string_view bytes);
  virtual void on_response_end();
  virtual void on_quiet(const std::string& why) = 0;     // the connection may be dead
  virtual void on_lost(const std::string& why) = 0;      // it is
  virtual void on_reset(const std::string& why) = 0;     // the server has given this one request up
  virtual void on_declined(const std::string& why) = 0;  // and says that it did not begin on it
  virtual bool may_be_sent_again() const = 0;            // as if it had been declined
  void wake_client() const;

  // For the connections to read
  Head request;
  Head response;  // its status is 0 until there is one
  Body upload;
  Body download;
  bool cut = false;                 // no more of the response will come, and the client is to see a failure
  bool may_have_arrived = false;    // though it was cut, so the client must not take it for unsent
  bool last_on_connection = false;  // if that has no other, it is to be closed afterwards
  bool is_write = false;            // a write, which may have to be recalled
  bool recalled = false;            // what has not left the node of it must never do so

  bool over() const { return download.ended || cut; }  // the server has no more part in it
  bool is_tunnel() const { return response.status == 101; }

 protected:
  virtual void reply(int status, std::string_view body, bool retry);  // of the relay's own
  virtual void on_over() = 0;
  void cut_off();
  void end_response();
  Connection* client() const { return client_.connection; }

 private:
  struct Side {
    Connection* connection = nullptr;
    StreamId stream = 0;
  };

  Side client_;
  Side server_;
  Charge cost_;
};

}  // namespace leasekeeper::relay
