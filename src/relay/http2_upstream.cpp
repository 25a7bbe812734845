#include "relay/http2_upstream.h"

#include <algorithm>
#include <utility>

namespace leasekeeper::relay {
namespace {

// A window is what the server may send that the client has not taken. The narrowest is all that an unread
// watch costs, and the widest fills a link of 50 ms at 40 MB/s.
constexpr std::size_t narrowest = 32 << 10;
constexpr std::size_t widest = 2 << 20;
constexpr std::size_t growth = 4;

constexpr Duration idle_limit = 80s;     // the API server closes a connection after 90
constexpr Duration slow_reply = 1s;      // after which a ping asks whether it is the connection
constexpr Duration shortest_doubt = 2s;  // after which another connection is tried

}  // namespace

Http2Upstream::Http2Upstream(Scheduler& scheduler, Budget& budget, std::unique_ptr<Socket> socket)
    : Upstream(scheduler, std::move(socket)),
      Http2Session(Role::client, budget,
                   {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, narrowest}}),
      budget_(budget) {}

bool Http2Upstream::has_room() const {
  return !overtaken_ && nghttp2_session_check_request_allowed(session()) != 0 &&
         streams_.size() <
             nghttp2_session_get_remote_settings(session(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

void Http2Upstream::send(std::shared_ptr<Exchange> exchange, const Origin& origin) {
  const Head& head = exchange->request;
  const auto path = origin.path + head.target;
  const auto credentials = exchange->credentials();
  Fields fields;
  fields.add(":method", head.method);
  fields.add(":scheme", "https");
  fields.add(":authority", origin.authority);
  fields.add(":path", path);
  for_each_field(credentials,
                 [&](std::string_view name, std::string_view value) { fields.add(name, value); });
  fields.add(head);
  const StreamId id = nghttp2_submit_request(session(), nullptr, fields.all.data(), fields.all.size(),
                                             provider_for(exchange->upload), nullptr);
  if (id < 0) return exchange->on_declined(nghttp2_strerror(id));

  if (exchange->is_write) socket_->discard_unsent(true);
  exchange->attach(*this, id);
  streams_[id].exchange = std::move(exchange);
  used_at_ = now();
  asked_at_ = std::min(asked_at_, used_at_);
  wake();
}

// A write is recalled by resetting its stream. But that follows the write on the wire, so while any of the
// write is still on this node, only a reset of the whole connection keeps it from arriving late.
void Http2Upstream::notice(StreamId id) {
  const Stream* stream = find(id);
  if (stream != nullptr && stream->exchange->recalled && !closing() && socket_->delivered() < writes_end_)
    close("it was reset, to recall a write that it had not delivered");
  note(id);
  wake();
}

void Http2Upstream::advance() {
  if (auto why = exchange_frames(*socket_)) close(std::move(*why));
  if (std::exchange(sent_write_, false)) writes_end_ = socket_->written();

  const Time heard = socket_->last_input();
  if (heard > asked_at_) asked_at_ = never;
  if (heard <= pinged_at_) return;
  round_trip_ = heard - std::exchange(pinged_at_, never);
  overtaken_ = false;
}

void Http2Upstream::on_head(StreamId id, Head head, bool too_long) {
  Stream* stream = find(id);
  if (stream == nullptr || stream->exchange->over() || stream->exchange->response.status != 0) return;
  if (too_long) return stream->exchange->on_reset("the reply's head is over the relay's limit");
  if (head.status >= 200) stream->exchange->on_response(std::move(head));
}

void Http2Upstream::on_close(StreamId id, const Stream& stream, std::uint32_t error) {
  wide_.erase(id);
  Exchange& exchange = *stream.exchange;
  exchange.detach();
  if (exchange.over()) return;
  const auto why = std::string("the stream was reset: ") + nghttp2_http2_strerror(error);
  // nghttp2 also says this of the streams that came too late for a GOAWAY.
  if (error == NGHTTP2_REFUSED_STREAM && exchange.response.status == 0) return exchange.on_declined(why);
  exchange.on_reset(why);
}

void Http2Upstream::update(StreamId id, Stream& stream) {
  const Exchange& exchange = *stream.exchange;
  if (exchange.over()) return reset(id, stream, NGHTTP2_CANCEL);
  resume(id, stream);
  // The client takes all that comes, and much comes, so it may be the window that holds the server back.
  const auto current = window(id);
  if (stream.received >= current / 2 && exchange.download.empty() && current < widest &&
      budget_.widened + growth * current <= Budget::most_widened) {
    wide_.try_emplace(id, budget_.widened).first->second.set(growth * current);
  }
  open_window(id, window(id), exchange.download);
}

std::size_t Http2Upstream::window(StreamId id) const {
  const auto found = wide_.find(id);
  return found == wide_.end() ? narrowest : found->second.amount();
}

// A stream that has slowed down starts from the narrowest again, so that another can have the room.
void Http2Upstream::narrow_windows() {
  for (auto& [id, stream] : streams_) {
    if (std::exchange(stream.received, 0) < window(id) / growth / 2 && stream.exchange->download.empty())
      wide_.erase(id);
  }
}

void Http2Upstream::ping() {
  if (pinged_at_ != never) return;
  pinged_at_ = now();
  nghttp2_submit_ping(session(), NGHTTP2_FLAG_NONE, nullptr);
  wake();
}

void Http2Upstream::check_alive(Time silent_since) {
  if (socket_->last_input() < silent_since) ping();
}

Time Http2Upstream::in_doubt_since(Time time) const {
  return time - std::max(shortest_doubt, 2 * round_trip_) >= pinged_at_ ? pinged_at_ : never;
}

// It is closed at once if nothing is lost by that. A client that has just come would have had a new one.
void Http2Upstream::on_overtaken() {
  const std::string why = "a ping had no answer, where a new connection had one";
  if (!std::exchange(overtaken_, true)) end_watches(why);
  if (std::ranges::all_of(streams_, [](const auto& one) {
        const Exchange& exchange = *one.second.exchange;
        return exchange.over() || exchange.may_be_sent_again();
      }))
    close(why);
}

void Http2Upstream::end_watches(const std::string& why) {
  for (const auto& [id, stream] : streams_) stream.exchange->on_quiet(why);
}

void Http2Upstream::check_limits(Time time) {
  narrow_windows();
  if (!streams_.empty()) used_at_ = time;
  if (time >= used_at_ + idle_limit) return close("it was idle");

  const Duration silent = time - socket_->last_input();
  if (silent >= ping_after || time - slow_reply >= asked_at_) ping();
  if (time - ping_limit < pinged_at_) return;
  if (overtaken_ || silent >= dead_limit) return close("a ping had no answer");
  if (silent < quiet_limit) return;
  retired = true;  // so that the watches do not come back to it
  end_watches("a ping had no answer");
}

void Http2Upstream::let_go(const std::string& why) {
  wide_.clear();
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    stream.exchange->detach();
    const bool sends_again = overtaken_ && stream.exchange->may_be_sent_again();
    sends_again ? stream.exchange->on_declined(why) : stream.exchange->on_lost(why);
  }
}

}  // namespace leasekeeper::relay
