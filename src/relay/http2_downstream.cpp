#include "relay/http2_downstream.h"

#include <utility>

namespace leasekeeper::relay {
namespace {

constexpr std::uint32_t most_streams = 1000;  // past them a client opens another connection
constexpr std::size_t window = NGHTTP2_INITIAL_WINDOW_SIZE;

}  // namespace

Http2Downstream::Http2Downstream(Scheduler& scheduler, Budget& budget, std::unique_ptr<Socket> socket,
                                 const Begin& begin)
    : Downstream(scheduler, std::move(socket)),
      Http2Session(Role::server, budget, {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams}}),
      begin_(begin) {}

void Http2Downstream::notice(StreamId id) {
  note(id);
  wake();
}

void Http2Downstream::advance() {
  if (auto why = exchange_frames(*socket_)) close(std::move(*why));
}

void Http2Downstream::on_head(StreamId id, Head head, bool too_long) {
  if (find(id) != nullptr) return;  // trailers
  const bool valid = !too_long && head.target.starts_with('/');
  if (valid && head.expects_continue) {
    Fields fields;
    fields.add(":status", "100");
    nghttp2_submit_headers(session(), NGHTTP2_FLAG_NONE, id, nullptr, fields.all.data(), 1, nullptr);
  }
  auto& exchange = streams_[id].exchange = begin_(*this, id, valid ? std::move(head) : Head{});
  if (too_long) {
    exchange->refuse(431, "BadRequest",
                     "a header is over the limit of " + std::to_string(longest_head) + " bytes");
  } else if (!valid) {
    exchange->refuse(400, "BadRequest", "the request has no path");
  }
}

void Http2Downstream::on_close(StreamId /*id*/, const Stream& stream, std::uint32_t /*error*/) {
  used_at_ = now();
  stream.exchange->on_client_gone();
}

void Http2Downstream::update(StreamId id, Stream& stream) {
  Exchange& exchange = *stream.exchange;
  // Never REFUSED_STREAM or PROTOCOL_ERROR, after which Go sends even a write again.
  if (exchange.cut && exchange.download.empty()) return reset(id, stream, NGHTTP2_INTERNAL_ERROR);
  if (Head& head = exchange.response; head.status != 0 && !std::exchange(stream.sending, true)) {
    const auto status = std::to_string(head.status);
    Fields fields;
    fields.add(":status", status);
    fields.add(head);
    nghttp2_submit_response(session(), id, fields.all.data(), fields.all.size(),
                            provider_for(exchange.download));
    std::string().swap(head.lines);
  }
  resume(id, stream);
  if (!exchange.upload.ended) open_window(id, window, exchange.upload);
}

void Http2Downstream::check_limits(Time time) {
  if (!streams_.empty() || socket_->blocked()) used_at_ = time;
  if (streams_.empty() && time - stall_limit >= head_began_) close("a head has stalled");
  if (time < used_at_ + idle_limit) return;
  nghttp2_session_terminate_session(session(), NGHTTP2_NO_ERROR);
  wake();
}

void Http2Downstream::let_go(const std::string& /*why*/) {
  for (const auto& [id, stream] : std::exchange(streams_, {})) stream.exchange->on_client_gone();
}

}  // namespace leasekeeper::relay
