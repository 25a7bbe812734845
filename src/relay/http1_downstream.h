#pragma once

#include "relay/connection.h"
#include "relay/http_parser.h"

namespace leasekeeper::relay {

// A client that speaks HTTP/1.1: one exchange at a time, or after an upgrade a tunnel.
class Http1Downstream final : public Downstream {
 public:
  Http1Downstream(Scheduler& scheduler, Budget& budget, std::unique_ptr<Socket> socket, const Begin& begin);

  void check_limits(Time time) override;
  bool idle() const override { return !exchange_; }
  std::size_t held() const override { return Downstream::held() + head_size_.amount(); }

 private:
  void advance() override;
  void let_go(const std::string& why) override;

  bool wants_input() const;
  void read_head(std::string_view& bytes);
  void read_body(std::string_view& bytes);
  void write_response();
  void finish();

  const Begin& begin_;
  HttpParser parser_{HttpParser::Kind::request};
  std::shared_ptr<Exchange> exchange_;
  Charge head_size_;
  Time due_ = now() + stall_limit;  // of the next head, or of the close
  bool responding_ = false;
  bool chunked_ = false;
  bool is_last_ = false;  // no request may follow
  bool lingers_ = false;
};

}  // namespace leasekeeper::relay
