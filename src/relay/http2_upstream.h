#pragma once

#include <map>

#include "relay/connection.h"
#include "relay/http2_session.h"

namespace leasekeeper::relay {

// HTTP/2 to the API server. Whenever it is quiet it is pinged, so a quiet watch needs no time limit.
class Http2Upstream final : public Upstream, private Http2Session {
 public:
  Http2Upstream(Scheduler& scheduler, Budget& budget, std::unique_ptr<Socket> socket);

  bool has_room() const override;
  void send(std::shared_ptr<Exchange> exchange, const Origin& origin) override;
  bool idle() const override { return streams_.empty(); }
  void notice(StreamId id) override;

  void check_limits(Time time) override;
  void check_alive(Time silent_since) override;
  Time in_doubt_since(Time time) const override;
  void on_overtaken() override;

 private:
  void advance() override;
  void let_go(const std::string& why) override;

  void on_head(StreamId id, Head head, bool too_long) override;
  void on_data(Exchange& exchange, std::string_view bytes) override { exchange.on_response_data(bytes); }
  void on_end(Exchange& exchange) override { exchange.on_response_end(); }
  void on_close(StreamId id, const Stream& stream, std::uint32_t error) override;
  void update(StreamId id, Stream& stream) override;

  std::size_t window(StreamId id) const;
  void narrow_windows();
  void ping();
  void end_watches(const std::string& why);

  Budget& budget_;
  std::map<StreamId, Charge> wide_;  // the windows that are wider than the narrowest
  std::uint64_t writes_end_ = 0;     // where on the wire the last frame of a write ends
  Time used_at_ = now();
  Time asked_at_ = never;   // the first request since anything was heard
  Time pinged_at_ = never;  // the same for a ping
  Duration round_trip_{};
  bool overtaken_ = false;
};

}  // namespace leasekeeper::relay
