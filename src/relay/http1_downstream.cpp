#include "relay/http1_downstream.h"

#include <fmt/core.h>

#include <utility>

namespace leasekeeper::relay {
namespace {

constexpr Duration closing_time = 1s;
constexpr std::string_view interim_reply = "HTTP/1.1 100 Continue\r\n\r\n";

}  // namespace

Http1Downstream::Http1Downstream(Scheduler& scheduler, Budget& budget, std::unique_ptr<Socket> socket,
                                 const Begin& begin)
    : Downstream(scheduler, std::move(socket)), begin_(begin), head_size_(budget.held) {}

void Http1Downstream::advance() {
  socket_->flush();
  if (wants_input()) {
    auto bytes = socket_->read();
    if (!exchange_ && !is_last_) read_head(bytes);
    if (exchange_) read_body(bytes);
    socket_->keep(is_last_ ? "" : bytes);
  }
  while (exchange_ && !socket_->blocked() && !socket_->closed()) {
    write_response();
    if (exchange_ && exchange_->download.empty()) break;
  }
  if (is_last_ && !exchange_ && !lingers_ && !socket_->blocked()) close("it had its last reply");
  socket_->await(wants_input());
}

bool Http1Downstream::wants_input() const {
  if (!exchange_) return !socket_->blocked();
  if (!parser_.done() || exchange_->is_tunnel()) return exchange_->upload.empty();
  return socket_->kept() < longest_head;  // only to see it go
}

void Http1Downstream::read_head(std::string_view& bytes) {
  if (!bytes.empty()) due_ = std::min(due_, now() + stall_limit);
  const bool complete = parser_.read_head(bytes);
  head_size_.set(2 * parser_.head().size());  // a string that grows takes up to twice its size
  if (!complete && parser_.error().empty()) return;

  head_size_.set(0);
  if (complete && parser_.head().expects_continue) socket_->write(interim_reply);
  exchange_ = begin_(*this, 0, complete ? std::move(parser_.head()) : Head{});
  if (parser_.done()) exchange_->on_request_end();
}

void Http1Downstream::read_body(std::string_view& bytes) {
  if (exchange_->is_tunnel()) return exchange_->on_request_data(std::exchange(bytes, {}));
  if (parser_.done()) return;
  auto& body = scratch();
  parser_.read_body(bytes, body);
  if (!body.empty()) exchange_->on_request_data(body);
  if (parser_.done()) exchange_->on_request_end();
  if (!parser_.error().empty())
    exchange_->refuse(parser_.too_long() ? 431 : 400, "BadRequest", parser_.error());
}

void Http1Downstream::write_response() {
  auto& exchange = *exchange_;
  auto& out = scratch();
  if (Head& head = exchange.response; head.status != 0 && !std::exchange(responding_, true)) {
    const bool has_body =
        exchange.request.method != "HEAD" && head.status >= 200 && head.status != 204 && head.status != 304;
    chunked_ = has_body && !head.length;
    fmt::format_to(std::back_inserter(out), "HTTP/1.1 {} {}\r\n", head.status, reason_phrase(head.status));
    if (!exchange.is_tunnel())
      is_last_ =
          exchange.last_on_connection || !parser_.keeps_alive() || (exchange.over() && !parser_.done());
    if (is_last_) out += "Connection: close\r\n";
    end_head(out, head, chunked_);
    std::string().swap(head.lines);
    if (exchange.is_tunnel()) wake();  // for what came behind the request
  }
  // libcurl takes a connection that closes without a word for a stale one, and sends even a POST again.
  if (exchange.may_have_arrived && !responding_) out += interim_reply;
  if (!exchange.download.empty()) exchange.wake_server();
  const bool complete = responding_ && move_body(exchange.download, out, chunked_);
  socket_->write(out);
  if (complete || (exchange.cut && exchange.download.empty())) finish();
}

void Http1Downstream::finish() {
  // The rest of a request that was refused is read and dropped. Closing with it unread could lose the client
  // our reply.
  lingers_ = !parser_.done() && !exchange_->cut;
  is_last_ |= !parser_.done() || exchange_->cut || exchange_->is_tunnel();
  due_ = now() + (lingers_ ? closing_time : idle_limit);
  std::exchange(exchange_, nullptr)->on_client_gone();
  parser_ = HttpParser(HttpParser::Kind::request);
  responding_ = false;
  if (socket_->kept() > 0) wake();
}

void Http1Downstream::check_limits(Time time) {
  // What is still unsent waits for a reader that may be paused.
  if (!exchange_ && time >= due_ && !socket_->blocked()) close("it was silent");
}

void Http1Downstream::let_go(const std::string& /*why*/) {
  if (exchange_) std::exchange(exchange_, nullptr)->on_client_gone();
}

}  // namespace leasekeeper::relay
