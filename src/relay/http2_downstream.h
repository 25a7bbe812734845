#pragma once

#include "relay/connection.h"
#include "relay/http2_session.h"

namespace leasekeeper::relay {

// A client that speaks HTTP/2.
class Http2Downstream final : public Downstream, private Http2Session {
 public:
  Http2Downstream(Scheduler& scheduler, Budget& budget, std::unique_ptr<Socket> socket, const Begin& begin);

  void notice(StreamId id) override;
  void check_limits(Time time) override;
  bool multiplexes() const override { return true; }
  bool idle() const override { return streams_.empty(); }
  std::size_t held() const override { return Downstream::held() + head_size_.amount(); }

 private:
  void advance() override;
  void let_go(const std::string& why) override;

  void on_head(StreamId id, Head head, bool too_long) override;
  void on_data(Exchange& exchange, std::string_view bytes) override { exchange.on_request_data(bytes); }
  void on_end(Exchange& exchange) override { exchange.on_request_end(); }
  void on_close(StreamId id, const Stream& stream, std::uint32_t error) override;
  void update(StreamId id, Stream& stream) override;

  const Begin& begin_;
  Time used_at_ = now();
};

}  // namespace leasekeeper::relay
