#include "support/http2.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <list>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/sockets.h"

namespace leasekeeper::support {
namespace {

using Fields = std::vector<std::pair<std::string, std::string>>;
constexpr unsigned char alpn[] = "\x02h2";

std::vector<nghttp2_nv> pointers_into(Fields& fields) {
  std::vector<nghttp2_nv> all;
  for (auto& [name, value] : fields) {
    all.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                   reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(),
                   NGHTTP2_NV_FLAG_NONE});
  }
  return all;
}

// What the two ends have in common.
class Peer {
 public:
  virtual ~Peer() { nghttp2_session_del(session); }

  // Sends what it can, waits a moment for input, and takes that in. False once the connection is over.
  bool turn() {
    ERR_clear_error();  // of another connection on this thread
    if (nghttp2_session_send(session) != 0) return false;
    const short events = blocked_ ? POLLIN | POLLOUT : POLLIN;
    pollfd wanted{socket_.get(), events, 0};
    if (SSL_pending(tls_.get()) == 0) ::poll(&wanted, 1, 10);
    std::uint8_t buffer[16384];
    for (int count = 0; count < 64; ++count) {
      const int size = SSL_read(tls_.get(), buffer, sizeof buffer);
      if (size <= 0) return SSL_get_error(tls_.get(), size) == SSL_ERROR_WANT_READ;
      if (nghttp2_session_mem_recv(session, buffer, size) < 0) return false;
    }
    return true;
  }

  nghttp2_session* session = nullptr;

 protected:
  Peer(Fd socket, SSL_CTX* context, bool serves)
      : socket_(std::move(socket)), tls_(SSL_new(context), SSL_free) {
    const int on = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    SSL_set_fd(tls_.get(), socket_.get());
    SSL_set_mode(tls_.get(), SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    if (!serves) SSL_set_alpn_protos(tls_.get(), alpn, sizeof alpn - 1);
    serves ? SSL_accept(tls_.get()) : SSL_connect(tls_.get());
    ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);

    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    set(callbacks);
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    nghttp2_option_set_no_auto_window_update(options, serves ? 0 : 1);
    nghttp2_option_set_max_send_header_block_length(options, 1 << 20);
    nghttp2_option_set_stream_reset_rate_limit(options, 1 << 20, 1 << 20);
    (serves ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&session, callbacks, this, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
  }

  void greet(const std::vector<nghttp2_settings_entry>& settings) const {
    nghttp2_submit_settings(session, 0, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session, 0, 0, 1 << 30);
  }

  virtual void on_field(int id, const std::string& name, const std::string& value) = 0;
  virtual void on_data(int id, std::string_view bytes) = 0;
  virtual void on_end(int id) = 0;
  virtual void on_close(int id) = 0;
  virtual ssize_t fill(int id, std::uint8_t* buffer, std::size_t size, std::uint32_t& flags) = 0;

  static ssize_t take(std::string& from, std::uint8_t* buffer, std::size_t size) {
    size = std::min(size, from.size());
    std::memcpy(buffer, from.data(), size);
    from.erase(0, size);
    return static_cast<ssize_t>(size);
  }

  const nghttp2_data_provider provider{
      .read_callback = [](auto*, int id, std::uint8_t* buffer, std::size_t size, std::uint32_t* flags, auto*,
                          void* self) { return of(self).fill(id, buffer, size, *flags); }};

 private:
  using Bytes = const std::uint8_t*;
  static Peer& of(void* self) { return *static_cast<Peer*>(self); }

  static void set(nghttp2_session_callbacks* callbacks) {
    nghttp2_session_callbacks_set_send_callback(
        callbacks, [](auto*, Bytes bytes, std::size_t size, int, void* self) -> ssize_t {
          SSL* tls = of(self).tls_.get();
          const int count = SSL_write(tls, bytes, static_cast<int>(size));
          of(self).blocked_ = count <= 0 && SSL_get_error(tls, count) == SSL_ERROR_WANT_WRITE;
          if (count > 0) return count;
          return of(self).blocked_ ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
        });
    nghttp2_session_callbacks_set_on_header_callback(
        callbacks, [](auto*, const nghttp2_frame* frame, Bytes name, std::size_t name_size, Bytes value,
                      std::size_t value_size, std::uint8_t, void* self) {
          of(self).on_field(frame->hd.stream_id, {name, name + name_size}, {value, value + value_size});
          return 0;
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        callbacks, [](auto*, std::uint8_t, int id, Bytes bytes, std::size_t size, void* self) {
          of(self).on_data(id, {reinterpret_cast<const char*>(bytes), size});
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        callbacks, [](auto*, const nghttp2_frame* frame, void* self) {
          const bool carries = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
          if (carries && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0)
            of(self).on_end(frame->hd.stream_id);
          return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks,
                                                           [](auto*, int id, std::uint32_t, void* self) {
                                                             of(self).on_close(id);
                                                             return 0;
                                                           });
  }

  Fd socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  bool blocked_ = false;
};

using Context = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

SSL_CTX* client_context() {
  static const Context context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  return context.get();
}

}  // namespace

class Http2Client::Connection final : public Peer {
 public:
  Connection(int port, std::string token)
      : Peer(connect_to(port), client_context(), false), token(std::move(token)) {
    greet({});
  }

  Reply& send(Fields fields, std::string body, Reading reading) {
    const auto all = pointers_into(fields);
    const int id = nghttp2_submit_request(session, nullptr, all.data(), all.size(),
                                          body.empty() ? nullptr : &provider, nullptr);
    if (id < 0) throw std::runtime_error(nghttp2_strerror(id));
    unsent_[id] = std::move(body);
    return replies[id] = {.id = id, .reading = reading};
  }

  const std::string token;
  std::map<int, Reply> replies;

 private:
  void on_field(int id, const std::string& name, const std::string& value) override {
    replies[id].headers[name] = value;
    if (name == ":status") replies[id].status = std::stoi(value);
  }

  void on_data(int id, std::string_view bytes) override {
    Reply& reply = replies[id];
    reply.received += bytes.size();
    if (reply.reading == Reading::keep) reply.body += bytes;
    nghttp2_session_consume_connection(session, bytes.size());
    if (reply.reading != Reading::never) nghttp2_session_consume_stream(session, id, bytes.size());
  }

  void on_end(int id) override { replies[id].over = replies[id].complete = true; }
  void on_close(int id) override { replies[id].over = true; }

  ssize_t fill(int id, std::uint8_t* buffer, std::size_t size, std::uint32_t& flags) override {
    if (unsent_[id].size() <= size) flags |= NGHTTP2_DATA_FLAG_EOF;
    return take(unsent_[id], buffer, size);
  }

  std::map<int, std::string> unsent_;
};

Http2Client::Http2Client(int port, std::string token)
    : connection_(std::make_unique<Connection>(port, std::move(token))) {}
Http2Client::~Http2Client() = default;

Http2Client::Reply& Http2Client::send(const std::string& method, const std::string& path, std::string body,
                                      Reading reading, const std::map<std::string, std::string>& headers) {
  Fields fields{{":method", method}, {":scheme", "https"}, {":authority", "localhost"}, {":path", path}};
  if (!connection_->token.empty()) fields.emplace_back("authorization", "Bearer " + connection_->token);
  if (!body.empty()) fields.emplace_back("content-type", "application/json");
  fields.insert(fields.end(), headers.begin(), headers.end());
  return connection_->send(std::move(fields), std::move(body), reading);
}

void Http2Client::cancel(const Reply& reply) {
  nghttp2_submit_rst_stream(connection_->session, 0, reply.id, NGHTTP2_CANCEL);
}

void Http2Client::poll() {
  if (connection_->turn()) return;
  for (auto& [id, reply] : connection_->replies) reply.over = true;
}

void Http2Client::await(const Condition& condition) {
  for (const Time limit = now() + patience; !condition(); poll()) {
    if (now() > limit) throw std::runtime_error("an HTTP/2 client has waited in vain");
  }
}

const Http2Client::Reply& Http2Client::fetch(const std::string& method, const std::string& path,
                                             std::string body) {
  const Reply& reply = send(method, path, std::move(body));
  await([&] { return reply.over; });
  return reply;
}

struct Http2Server::State {
  Handler handler;
  unsigned most_streams;
  Context context{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  Fd listener;
  std::jthread thread;
};

class Http2Server::Connection final : public Peer {
 public:
  Connection(Http2Server& server, const State& state, Fd socket)
      : Peer(std::move(socket), state.context.get(), true), server_(server), handler_(state.handler) {
    ++server_.connections;
    ++server_.open_connections;
    greet({{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, state.most_streams},
           {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 1 << 24}});
  }

  ~Connection() override {
    server_.open_streams -= static_cast<int>(requests_.size());
    --server_.open_connections;
  }

  void serve(const std::stop_token& stop) {
    while (!stop.stop_requested() && !hangs_up_ && turn()) {
      if (deaf_) nghttp2_session_send(session);
      for (; deaf_ && !stop.stop_requested(); sleep_for(10ms)) deaf_ = server_.deaf_;
    }
  }

 private:
  struct Request {
    std::string method, path, body;
    Act act = Act::hang;
  };

  void on_field(int id, const std::string& name, const std::string& value) override {
    server_.open_streams += requests_.try_emplace(id).second ? 1 : 0;
    if (name == ":method") requests_[id].method = value;
    if (name == ":path") requests_[id].path = value;
  }

  void on_data(int id, std::string_view bytes) override { requests_[id].body += bytes; }
  void on_close(int id) override { server_.open_streams -= static_cast<int>(requests_.erase(id)); }

  void on_end(int id) override {
    auto& [method, path, body, act] = requests_[id];
    switch (act = handler_(method, path)) {
      case Act::hang: return;
      case Act::hang_up: hangs_up_ = true; return;
      case Act::refuse: nghttp2_submit_rst_stream(session, 0, id, NGHTTP2_REFUSED_STREAM); return;
      case Act::go_away: nghttp2_submit_goaway(session, 0, std::max(id - 2, 0), 0, nullptr, 0); return;
      case Act::go_deaf: server_.deaf_ = deaf_ = true; break;
      default: break;
    }
    if (act != Act::echo || body.empty()) body = "{}\n";
    Fields fields{{":status", "200"}, {"content-type", "application/json"}};
    const auto all = pointers_into(fields);
    nghttp2_submit_response(session, id, all.data(), all.size(), &provider);
  }

  ssize_t fill(int id, std::uint8_t* buffer, std::size_t size, std::uint32_t& flags) override {
    Request& request = requests_[id];
    if (request.act == Act::echo && request.body.size() <= size) flags |= NGHTTP2_DATA_FLAG_EOF;
    if (request.act == Act::echo || !request.body.empty()) return take(request.body, buffer, size);
    if (request.act == Act::break_off) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (request.act != Act::flood) return NGHTTP2_ERR_DEFERRED;
    std::memset(buffer, 'x', size);
    server_.flooded += size;
    return static_cast<ssize_t>(size);
  }

  Http2Server& server_;
  const Handler& handler_;
  std::map<int, Request> requests_;
  bool hangs_up_ = false;
  bool deaf_ = false;
};

Http2Server::Http2Server(int port, Handler handler, const Certificate& certificate, unsigned most_streams)
    : state_(new State{
          .handler = std::move(handler), .most_streams = most_streams, .listener = listen_on(port)}) {
  SSL_CTX* context = state_->context.get();
  if (SSL_CTX_use_certificate_chain_file(context, certificate.certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context, certificate.key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    throw std::runtime_error("cannot load " + certificate.certificate_file);
  }
  SSL_CTX_set_alpn_select_cb(
      context,
      [](SSL*, const unsigned char** chosen, unsigned char* size, const unsigned char* offered, unsigned,
         void*) {
        *chosen = alpn + 1;
        *size = alpn[0];
        return offered[0] == alpn[0] ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
      },
      nullptr);
  state_->thread = std::jthread([this, &state = *state_] {
    block_all_signals();
    std::list<std::jthread> threads;
    while (Fd socket = accept_from(state.listener)) {
      threads.emplace_back([this, &state, socket = std::move(socket)](const std::stop_token& stop) mutable {
        Connection(*this, state, std::move(socket)).serve(stop);
      });
    }
    for (auto& thread : threads) thread.request_stop();
  });
}

Http2Server::~Http2Server() { ::shutdown(state_->listener.get(), SHUT_RDWR); }

}  // namespace leasekeeper::support
