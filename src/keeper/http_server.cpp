#include "keeper/http_server.h"

#include <sys/resource.h>

#include <array>
#include <deque>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/log.h"
#include "keeper/listen.h"
#include "kube/url.h"

namespace leasekeeper::keeper {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Serve = HttpServer::Serve;

constexpr Duration client_patience = 10s;
constexpr Duration accept_retry = 100ms;

// Clients must never take the descriptors that a renewal needs.
std::size_t connection_limit() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<std::size_t>(descriptors.rlim_cur / 4, 1, HttpServer::most_connections);
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const Serve& serve) : socket_(std::move(socket)), serve_(serve) {
    parser_.header_limit(HttpServer::longest_header);
  }

  void read() {
    socket_.async_read_some(asio::buffer(buffer_),
                            [self = shared_from_this()](error_code error, std::size_t count) {
                              if (!error) self->on_read(count);
                            });
  }

  bool awaits_reply() const { return call_ && response_.empty(); }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  void on_read(std::size_t count) {
    unparsed_.append(buffer_.data(), count);
    received_ += count;
    error_code error;
    unparsed_.erase(0, parser_.put(asio::buffer(unparsed_), error));
    // The parser's own limit leaves out the lines that it has already taken.
    if (received_ > HttpServer::longest_header) error = http::error::header_limit;
    if (error == http::error::need_more) return read();
    if (error) return refuse({error == http::error::header_limit ? 431 : 400, error.message() + "\n"});

    const auto& request = parser_.get();
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return refuse({405, "leasekeeper's routes are read-only\n"});
    }
    const std::string_view target(request.target().data(), request.target().size());
    PageRequest wanted{.path = target.substr(0, target.find('?')),
                       .reply = [this](const Page& page) { reply(page); }};
    for (const auto& field : request)
      wanted.headers.push_back(std::string(field.name_string()) + ": " + std::string(field.value()));
    call_ = serve_(wanted);
    drain();
  }

  void refuse(const Page& page) {
    reply(page);
    drain();
  }

  void reply(const Page& page) {
    const auto reason = http::obsolete_reason(http::int_to_status(page.status));
    response_ = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\nConnection: "
        "close\r\n\r\n",
        page.status, std::string_view(reason.data(), reason.size()), page.content_type, page.body.size());
    if (parser_.get().method() != http::verb::head) response_ += page.body;
    asio::async_write(socket_, asio::buffer(response_),
                      [self = shared_from_this()](error_code error, std::size_t) {
                        self->socket_.shutdown(tcp::socket::shutdown_send, error);
                      });
  }

  // Closing with a request's body unread would reset the connection, and the client could lose the reply.
  void drain() {
    socket_.async_read_some(asio::buffer(buffer_),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              if (!error) self->drain();
                            });
  }

  Socket socket_;
  const Serve& serve_;
  std::array<char, 2048> buffer_{};
  std::size_t received_ = 0;
  std::string unparsed_;
  http::request_parser<http::empty_body> parser_;
  std::string response_;
  kube::CallHandle call_;
};

}  // namespace

class HttpServer::Listener {
 public:
  Listener(Loop& loop, Fd socket, Serve serve)
      : acceptor_(loop.context().get_executor()),
        serve_(std::move(serve)),
        retry_timer_(loop, [this] { accept(); }),
        expiry_timer_(loop, [this] { drop_old(); }) {
    const auto [host, port] = address_of(socket);
    acceptor_.assign(host.find(':') == std::string::npos ? tcp::v4() : tcp::v6(), socket.release());
    log::info("listening on {}:{}", kube::url_host(host), port);
    accept();
  }

 private:
  struct Entry {
    Time expiry;
    std::weak_ptr<Connection> connection;
  };

  void accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (error == asio::error::operation_aborted) return;
      if (error) return retry_timer_.set_after(accept_retry);

      const auto connection = std::make_shared<Connection>(std::move(socket), serve_);
      connection->read();
      connections_.push_back({now() + client_patience, connection});
      drop_old();
      accept();
    });
  }

  void drop_old() {
    std::erase_if(connections_, [](const Entry& entry) { return entry.connection.expired(); });
    while (!connections_.empty() &&
           (connections_.size() > connection_limit() || connections_.front().expiry <= now())) {
      const auto oldest = connections_.front().connection.lock();
      if (oldest->awaits_reply() && connections_.size() <= connection_limit()) {
        connections_.push_back({now() + client_patience, oldest});
      } else {
        oldest->close();
      }
      connections_.pop_front();
    }
    expiry_timer_.set(connections_.empty() ? never : connections_.front().expiry);
  }

  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  Serve serve_;
  std::deque<Entry> connections_;
  Timer retry_timer_;
  Timer expiry_timer_;
};

HttpServer::HttpServer(Loop& loop, Fd socket, Serve serve)
    : listener_(std::make_unique<Listener>(loop, std::move(socket), std::move(serve))) {}

HttpServer::~HttpServer() = default;

}  // namespace leasekeeper::keeper
