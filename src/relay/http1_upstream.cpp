#include "relay/http1_upstream.h"

#include <fmt/core.h>

#include <utility>

namespace leasekeeper::relay {
namespace {

// Load balancers close an idle connection without a word, some after a minute, and here no ping can tell.
constexpr Duration longest_idle = 30s;

HttpParser parser_for(const Head& request) {
  return HttpParser(request.method == "HEAD" ? HttpParser::Kind::response_to_head
                                             : HttpParser::Kind::response);
}

}  // namespace

void Http1Upstream::send(std::shared_ptr<Exchange> exchange, const Origin& origin) {
  exchange_ = std::move(exchange);
  exchange_->attach(*this, 0);
  const Head& head = exchange_->request;
  chunked_ = !head.length && !(exchange_->upload.ended && exchange_->upload.empty());
  unsent_head_ = fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n{}", head.method, origin.path, head.target,
                             origin.authority, exchange_->credentials());
  end_head(unsent_head_, head, chunked_);
  parser_ = parser_for(head);
  request_sent_ = in_doubt_ = false;
  listening_since_ = now();
  if (exchange_->is_write) socket_->discard_unsent(true);
  wake();
}

void Http1Upstream::advance() {
  // An idle connection has nothing to say but that it is closing.
  if (!exchange_ && !socket_->read().empty()) return close("it spoke out of turn");
  if (exchange_ && exchange_->over() && !exchange_->is_tunnel()) return close("its request was given up");
  socket_->flush();
  if (exchange_ && exchange_->download.empty()) read_response();
  if (exchange_) write_request();
  // What a client sent into a tunnel before it left is still delivered.
  if (exchange_ && exchange_->over() && exchange_->upload.empty() && !socket_->blocked())
    return close("its client has gone");

  const bool listens = !exchange_ || exchange_->download.empty();
  if (!listens) listening_since_ = never;
  if (listens && listening_since_ == never) listening_since_ = now();
  socket_->await(listens);
}

void Http1Upstream::write_request() {
  Body& upload = exchange_->upload;
  if (!upload.empty()) exchange_->wake_client();
  while (!socket_->blocked() && !socket_->closed() && (!request_sent_ || exchange_->is_tunnel())) {
    auto& out = scratch();
    out += std::exchange(unsent_head_, {});
    request_sent_ = move_body(upload, out, chunked_ && !exchange_->is_tunnel());
    if (watch_socket_) watch_socket_->up.pass(std::exchange(out, {}), out);
    socket_->write(out);
    if (upload.empty()) break;
  }
}

void Http1Upstream::read_head(std::string_view& bytes) {
  while (parser_->read_head(bytes)) {
    const int status = parser_->head().status;
    if (status >= 200 || (status == 101 && !exchange_->request.upgrade.empty())) {
      if (status == 101 && !exchange_->is_write && same_name(parser_->head().upgrade, "websocket"))
        watch_socket_.emplace();
      if (status == 101) socket_->discard_unsent(false);
      return exchange_->on_response(std::move(parser_->head()));
    }
    parser_ = parser_for(exchange_->request);
  }
}

void Http1Upstream::read_response() {
  auto bytes = socket_->read();
  if (!bytes.empty()) in_doubt_ = false;
  if (exchange_->response.status == 0) read_head(bytes);

  auto& body = scratch();
  if (watch_socket_) {
    watch_socket_->down.pass(std::exchange(bytes, {}), body);
  } else if (exchange_->is_tunnel()) {
    body = std::exchange(bytes, {});
  } else if (exchange_->response.status != 0) {
    parser_->read_body(bytes, body);
  }
  socket_->keep(bytes);
  if (!body.empty()) exchange_->on_response_data(body);

  if (!parser_->error().empty()) return close("its reply was malformed: " + parser_->error());
  if (exchange_->is_tunnel() || parser_->ends_at_close() ? socket_->closed() : parser_->done()) finish();
}

void Http1Upstream::finish() {
  if (!parser_->keeps_alive() || !request_sent_ || socket_->blocked() || socket_->kept() > 0)
    close("it cannot be used again");
  exchange_->detach();
  std::exchange(exchange_, nullptr)->on_response_end();
  parser_.reset();
}

void Http1Upstream::ping() {
  if (!watch_socket_->up.between_frames() || watch_socket_->pinged_at > last_heard()) return;
  watch_socket_->pinged_at = now();
  watch_socket_->down.expect_pong();
  socket_->write(WebSocketFrames::ping);
  wake();
}

// With no ping to tell, a watch is ended on suspicion and a read is sent again, which costs their clients
// nothing. A write has until the API server would have answered.
void Http1Upstream::check_alive(Time silent_since) {
  // A request may have been sent since, on a connection that was dead already.
  const bool awaits_reply = exchange_ && exchange_->response.status == 0;
  if ((awaits_reply ? socket_->last_input() : last_heard()) >= silent_since) return;
  if (!exchange_) return close("it was silent through an outage");
  if (watch_socket_) return ping();
  in_doubt_ = true;
  const std::string why = "its connection was silent through an outage";
  if (!exchange_->may_be_sent_again()) return exchange_->on_quiet(why);
  close(why);
  exchange_->detach();
  std::exchange(exchange_, nullptr)->on_declined(why);
}

// With no ping, one that has been idle may be dead.
void Http1Upstream::on_new_client() {
  if (!exchange_ && now() - last_heard() >= 1s) close("it was idle");
}

void Http1Upstream::check_limits(Time time) {
  if (listening_since_ == never) return;
  const Duration silent = time - last_heard();
  if (!exchange_) {
    if (silent >= longest_idle) close("it was idle");
  } else if (watch_socket_) {
    if (silent >= ping_after) ping();
    if (silent >= quiet_limit && time >= watch_socket_->pinged_at + ping_limit)
      exchange_->on_quiet("a ping had no answer");
  } else if (exchange_->response.status == 0 && (in_doubt_ || !exchange_->request.upgrade.empty()) &&
             silent >= response_limit) {
    close("it was silent for " + format_duration(response_limit));
  }
}

void Http1Upstream::let_go(const std::string& why) {
  if (!exchange_) return;
  exchange_->detach();
  std::exchange(exchange_, nullptr)->on_lost(why);
}

}  // namespace leasekeeper::relay
