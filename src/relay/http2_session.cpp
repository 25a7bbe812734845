#include "relay/http2_session.h"

#include <charconv>
#include <utility>

namespace leasekeeper::relay {
namespace {

constexpr std::size_t frame_header = 9;
constexpr std::size_t largest_write = 112 << 10;
constexpr std::size_t most_queued_frames = 4096;  // for a peer that sends and does not read
constexpr std::size_t field_overhead = 32;        // as HTTP/2 counts the size of a head

// In bytes. The server works on the first requests of a burst while the relay reads the rest.
constexpr std::size_t requests_at_once = 8 << 10;

std::string_view text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

}  // namespace

struct Http2Session::Callbacks {
  static Http2Session& of(void* self) { return *static_cast<Http2Session*>(self); }

  static int begin_head(nghttp2_session*, const nghttp2_frame*, void* pointer) {
    auto& self = of(pointer);
    self.head_ = {};
    self.head_bytes_ = 0;
    self.head_began_ = now();
    return 0;
  }

  // nghttp2 has refused whatever could add a line to HTTP/1.1.
  static int field(nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name_bytes,
                   std::size_t name_size, const std::uint8_t* value_bytes, std::size_t value_size,
                   std::uint8_t, void* pointer) {
    auto& self = of(pointer);
    const auto name = text(name_bytes, name_size), value = text(value_bytes, value_size);
    self.head_bytes_ += name_size + value_size + field_overhead;
    if (self.head_bytes_ > longest_head)
      return self.head_bytes_ > 16 * longest_head ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
    self.head_size_.set(2 * self.head_bytes_);
    if (name == ":method") self.head_.method = value;
    if (name == ":path") self.head_.target = value;
    if (name == ":status") std::from_chars(value.data(), value.data() + value.size(), self.head_.status);
    if (!name.starts_with(':')) self.head_.add(name, value);
    return 0;
  }

  static int frame_received(nghttp2_session*, const nghttp2_frame* frame, void* pointer) {
    auto& self = of(pointer);
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) {
      self.head_began_ = never;
      self.head_size_.set(0);
      self.on_head(frame->hd.stream_id, std::exchange(self.head_, {}), self.head_bytes_ > longest_head);
    }
    const Stream* stream = self.find(frame->hd.stream_id);
    if (stream != nullptr && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) self.on_end(*stream->exchange);
    return 0;
  }

  static int frame_invalid(nghttp2_session*, const nghttp2_frame*, int, void* pointer) {
    of(pointer).head_began_ = never;
    return 0;
  }

  static int data_received(nghttp2_session* session, std::uint8_t, StreamId id, const std::uint8_t* bytes,
                           std::size_t size, void* pointer) {
    auto& self = of(pointer);
    nghttp2_session_consume_connection(session, size);
    Stream* stream = self.find(id);
    if (stream == nullptr) return 0;
    stream->received += size;
    self.on_data(*stream->exchange, text(bytes, size));
    self.note(id);
    return 0;
  }

  static int frame_sent(nghttp2_session*, const nghttp2_frame* frame, void* pointer) {
    const Stream* stream = of(pointer).find(frame->hd.stream_id);
    of(pointer).sent_write_ |= stream != nullptr && stream->exchange->is_write;
    return 0;
  }

  static int stream_closed(nghttp2_session*, StreamId id, std::uint32_t error, void* pointer) {
    auto& self = of(pointer);
    if (const auto node = self.streams_.extract(id)) self.on_close(id, node.mapped(), error);
    return 0;
  }

  // nghttp2 asks how much of a body there is, and then has send_data() write it.
  static ssize_t measure_data(nghttp2_session*, StreamId id, std::uint8_t*, std::size_t most,
                              std::uint32_t* flags, nghttp2_data_source*, void* pointer) {
    auto& self = of(pointer);
    Stream& stream = self.streams_.at(id);
    const Body& body = self.outgoing(stream);
    stream.deferred = stream.reset || (body.empty() && !body.ended);
    if (stream.deferred) return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (body.ended && body.size() <= most) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(std::min(body.size(), most));
  }

  static int send_data(nghttp2_session*, nghttp2_frame* frame, const std::uint8_t* header, std::size_t size,
                       nghttp2_data_source*, void* pointer) {
    auto& self = of(pointer);
    const Stream& stream = self.streams_.at(frame->hd.stream_id);
    *self.out_ += text(header, frame_header);
    self.outgoing(stream).move_to(*self.out_, size);
    if (self.role_ == Role::client || stream.exchange->cut) stream.exchange->wake_client();
    if (self.role_ == Role::server) stream.exchange->wake_server();
    return self.out_->size() < largest_write ? 0 : NGHTTP2_ERR_PAUSE;
  }
};

Http2Session::Http2Session(Role role, Budget& budget, const std::vector<nghttp2_settings_entry>& settings)
    : head_size_(budget.held), role_(role), cost_(budget.fixed, Budget::http2_cost) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
    throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::begin_head);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::field);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::frame_received);
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, Callbacks::frame_invalid);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::data_received);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::frame_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::stream_closed);
  nghttp2_session_callbacks_set_send_data_callback(callbacks, Callbacks::send_data);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);  // as Go has none
  // A controller may cancel thousands of watches at once, and the API server would let it.
  nghttp2_option_set_stream_reset_rate_limit(options, 100'000, 100'000);
  nghttp2_option_set_max_send_header_block_length(options, 4 * longest_head);

  nghttp2_session* made = nullptr;
  (role == Role::server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&made, callbacks, this,
                                                                                     options);
  nghttp2_session_callbacks_del(callbacks);
  nghttp2_option_del(options);
  if (made == nullptr) throw std::bad_alloc();
  session_.reset(made);
  nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, 1 << 30);
}

std::optional<std::string> Http2Session::exchange_frames(Socket& socket) {
  const auto listens = [&] {
    return nghttp2_session_get_outbound_queue_size(session()) < most_queued_frames;
  };
  const auto most = role_ == Role::server ? requests_at_once : Socket::largest_read;
  if (const auto bytes = listens() ? socket.read(most) : ""; !bytes.empty()) {
    const auto result = nghttp2_session_mem_recv(session(), bytes_of(bytes), bytes.size());
    if (result < 0) return nghttp2_strerror(static_cast<int>(result));
  }
  for (std::size_t next = 0; next < noted_.size(); ++next) {  // It may grow meanwhile.
    if (Stream* stream = find(noted_[next])) update(noted_[next], *stream);
  }
  noted_.clear();

  socket.flush();
  write_frames(socket);
  socket.await(listens());
  if (socket.blocked() || nghttp2_session_want_read(session()) != 0 ||
      nghttp2_session_want_write(session()) != 0)
    return std::nullopt;
  return "the HTTP/2 session was ended";
}

void Http2Session::write_frames(Socket& socket) {
  for (bool more = true; more && !socket.blocked() && !socket.closed();) {
    out_ = &scratch();
    const std::uint8_t* frame = nullptr;
    for (ssize_t size = 0;
         out_->size() < largest_write && (size = nghttp2_session_mem_send(session(), &frame)) > 0;)
      *out_ += text(frame, size);
    more = out_->size() >= largest_write;
    socket.write(*out_);
  }
}

void Http2Session::note(StreamId id) {
  if (noted_.empty() || noted_.back() != id) noted_.push_back(id);
}

Http2Session::Stream* Http2Session::find(StreamId id) {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : &found->second;
}

Body& Http2Session::outgoing(const Stream& stream) const {
  return role_ == Role::server ? stream.exchange->download : stream.exchange->upload;
}

const nghttp2_data_provider* Http2Session::provider_for(const Body& body) {
  static constexpr nghttp2_data_provider provider{.read_callback = Callbacks::measure_data};
  return body.ended && body.empty() ? nullptr : &provider;
}

void Http2Session::resume(StreamId id, Stream& stream) {
  const Body& body = outgoing(stream);
  if ((!body.empty() || body.ended) && std::exchange(stream.deferred, false))
    nghttp2_session_resume_data(session(), id);
}

void Http2Session::reset(StreamId id, Stream& stream, nghttp2_error_code error) {
  if (!std::exchange(stream.reset, true)) nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, id, error);
}

void Http2Session::open_window(StreamId id, std::size_t window, const Body& waiting) {
  const auto open = nghttp2_session_get_stream_local_window_size(session(), id);
  const auto granted = open + waiting.size();
  if (open >= 0 && granted <= window / 2)
    nghttp2_submit_window_update(session(), NGHTTP2_FLAG_NONE, id,
                                 static_cast<std::int32_t>(window - granted));
}

void Http2Session::Fields::add(std::string_view name, std::string_view value) {
  if (all.empty()) all.reserve(16);
  all.push_back({bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
}

void Http2Session::Fields::add(const Head& head) {
  for_each_field(head.lines, [this](std::string_view name, std::string_view value) { add(name, value); });
  if (head.length) add("content-length", length = std::to_string(*head.length));
}

}  // namespace leasekeeper::relay
