#pragma once

#include "relay/connection.h"
#include "relay/http_parser.h"
#include "relay/websocket.h"

namespace leasekeeper::relay {

// HTTP/1.1 to the API server: for upgrades, and for front ends that have no HTTP/2.
class Http1Upstream final : public Upstream {
 public:
  using Upstream::Upstream;

  bool has_room() const override { return !exchange_; }
  void send(std::shared_ptr<Exchange> exchange, const Origin& origin) override;
  bool idle() const override { return !exchange_; }
  void check_alive(Time silent_since) override;
  void on_new_client() override;
  void check_limits(Time time) override;

 private:
  // Only a watch's is pinged. Behind any other is a container or a Service, which need not answer.
  struct WatchSocket {
    WebSocketFrames up, down;
    Time pinged_at = long_ago;
  };

  void advance() override;
  void let_go(const std::string& why) override;

  void write_request();
  void read_response();
  void read_head(std::string_view& bytes);
  void ping();
  void finish();
  Time last_heard() const { return std::max(socket_->last_input(), listening_since_); }

  std::shared_ptr<Exchange> exchange_;
  std::string unsent_head_;
  std::optional<HttpParser> parser_;
  std::optional<WatchSocket> watch_socket_;
  Time listening_since_ = now();
  bool chunked_ = false;
  bool request_sent_ = false;
  bool in_doubt_ = false;
};

}  // namespace leasekeeper::relay
