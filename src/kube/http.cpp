#include "kube/http.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <system_error>
#include <utility>

#include "base/string_tools.h"
#include "base/token_bucket.h"
#include "base/version.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

constexpr std::size_t most_idle_connections = 3;
constexpr long most_servers_a_connection = 4;
constexpr long longest_idle_seconds = 80;  // the API server closes a connection after 90
constexpr long keepalive_seconds = 30;
constexpr curl_off_t longest_retry_after_seconds = 3600;

// A load balancer may keep a connection on a sick backend, so one that only brings errors is given up. A
// server that really throttles gets no further request by that, and only this many handshakes.
constexpr int errors_before_reconnect = 2;
constexpr int reconnect_burst = 4;
constexpr Duration reconnect_interval = 5s;

template <auto release>
struct Releaser {
  void operator()(auto* pointer) const { release(pointer); }
};
using List = std::unique_ptr<curl_slist, Releaser<curl_slist_free_all>>;

void append(List& list, const std::string& line) {
  list.reset(curl_slist_append(list.release(), line.c_str()));
}

int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

}  // namespace

// A multi handle that carries one transfer at a time, and so holds one connection to a server. Within one
// handle libcurl would choose among the connections itself, and it takes the oldest, which may be long dead.
class HttpClient::Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Loop& loop);

  void add(CURL* easy, std::weak_ptr<Transfer> transfer);
  void remove(CURL* easy) { curl_multi_remove_handle(multi_.get(), easy); }

  Time answered = long_ago;
  int errors_in_a_row = 0;

 private:
  static int on_socket(CURL* easy, curl_socket_t socket, int wanted, void* connection, void* unused);
  static int on_timeout(CURLM* multi, long milliseconds, void* connection);
  void act(curl_socket_t socket, int event);

  Loop& loop_;
  Timer timer_;
  std::map<curl_socket_t, FdWatch> sockets_;
  std::weak_ptr<Transfer> transfer_;
  std::unique_ptr<CURLM, Releaser<curl_multi_cleanup>> multi_;  // last: its clean-up calls back
};

struct HttpClient::Pool {
  bool may_reconnect() {
    if (now() < reconnects.next_token()) return false;
    reconnects.take(now());
    return true;
  }

  std::vector<std::shared_ptr<Connection>> idle;  // the most recently answered is last
  TokenBucket reconnects{reconnect_burst, reconnect_interval};
};

// libcurl forbids calls into it from its callbacks. They only take notes here, and deliver() acts on them.
class HttpClient::Transfer : public Call {
 public:
  Transfer(std::shared_ptr<Connection> connection, std::weak_ptr<Pool> pool, HttpRequest request,
           std::function<void(HttpResponse)> on_done)
      : connection_(std::move(connection)),
        pool_(std::move(pool)),
        request_(std::move(request)),
        on_done_(std::move(on_done)) {
    set_target();
    set_message();
    set_connection();
    set_tls();
  }
  ~Transfer() override { detach(); }

  CURL* easy() const { return easy_.get(); }
  void note_end(CURLcode result) { result_ = result; }

  // Holds no reference while a callback runs, so that the owner's handle still decides the lifetime.
  static void deliver(const std::weak_ptr<Transfer>& weak) {
    if (auto self = weak.lock(); self && !self->piece_.empty()) {
      const auto piece = std::exchange(self->piece_, {});
      const auto on_data = self->on_data_;
      self.reset();
      const bool go_on = (*on_data)(piece);
      if (self = weak.lock(); self && !go_on) self->result_ = CURLE_ABORTED_BY_CALLBACK;
    }
    if (auto self = weak.lock(); self && self->result_ && self->connection_) {
      auto response = self->finish(*self->result_);
      const auto on_done = std::move(self->on_done_);
      self.reset();
      on_done(std::move(response));
    }
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy(), option, value);
  }

  void set_pem(CURLoption option, std::string& pem) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  // libcurl checks the certificate against the URL's host. For another name, that goes in the URL, and the
  // connection and the Host header are pointed back at the real one.
  void set_target() {
    const auto url = request_.tls_server_name.empty() ? std::nullopt : parse_url(request_.url);
    if (url) {
      request_.url = fmt::format("{}://{}:{}{}?{}", url->scheme, url_host(request_.tls_server_name),
                                 url->port, url->path, url->query);
      append(headers_, "Host: " + url->authority());
      append(connect_to_, "::" + url->authority());
      set(CURLOPT_CONNECT_TO, connect_to_.get());
    }
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, request_.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    if (request_.connect_only) {
      set(CURLOPT_CONNECT_ONLY, 1L);
      set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    }
  }

  void set_message() {
    for (const auto& header : request_.headers) append(headers_, header);
    append(headers_, "Expect:");
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, fmt::format("leasekeeper/{}", version()).c_str());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (!request_.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.c_str());
    }
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_ERRORBUFFER, error_.data());
  }

  void set_connection() {
    // libcurl goes on using an HTTP/2 connection that has died silently.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_TIMEOUT_MS, std::max<long>(request_.timeout / 1ms, 1));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // leaves a slow name look-up to end by itself, instead of waiting for it
    set(CURLOPT_MAXAGE_CONN, longest_idle_seconds);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, keepalive_seconds);
    set(CURLOPT_TCP_KEEPINTVL, keepalive_seconds);
    set(CURLOPT_SOCKOPTFUNCTION, &close_on_exec);
    set(CURLOPT_PREREQFUNCTION, &Transfer::on_connected);
    set(CURLOPT_PREREQDATA, this);
  }

  // libcurl compares these texts before it reuses a connection, so a rotation takes effect at once.
  void set_tls() {
    set(CURLOPT_SSL_VERIFYPEER, request_.verify_tls ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, request_.verify_tls ? 2L : 0L);
    if (!request_.verify_tls || !request_.tls.authority.empty()) {
      set(CURLOPT_CAINFO, nullptr);
      set(CURLOPT_CAPATH, nullptr);
    }
    set_pem(CURLOPT_CAINFO_BLOB, request_.tls.authority);
    set_pem(CURLOPT_SSLCERT_BLOB, request_.tls.certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, request_.tls.key);
    set(CURLOPT_KEYPASSWD, "");  // an encrypted key fails, and nobody is prompted
  }

  // The error code cannot tell this: libcurl sends again when a pooled connection breaks, and then reports
  // only that the second connection was refused.
  static int on_connected(void* transfer, char* /*ip*/, char* /*local_ip*/, int /*port*/,
                          int /*local_port*/) {
    static_cast<Transfer*>(transfer)->response_.connected = true;
    return CURL_PREREQFUNC_OK;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* transfer) {
    auto& self = *static_cast<Transfer*>(transfer);
    if (*self.on_data_ && self.status() / 100 == 2) {
      self.piece_.append(data, size);
    } else if (self.response_.body.size() + size <= self.request_.body_limit) {
      self.response_.body.append(data, size);
    } else {
      return CURL_WRITEFUNC_ERROR;
    }
    return size;
  }

  int status() const {
    long code = 0;
    curl_easy_getinfo(easy(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  std::string describe(CURLcode result) const {
    switch (result) {
      case CURLE_OK: return "";
      case CURLE_WRITE_ERROR:
        return fmt::format("the reply is over the limit of {} bytes", request_.body_limit);
      case CURLE_ABORTED_BY_CALLBACK: return "the rest of the reply was not wanted";
      case CURLE_OPERATION_TIMEDOUT:
        return fmt::format("no {} within {}", response_.connected ? "answer" : "connection",
                           format_duration(request_.timeout));
      default: return error_.front() != '\0' ? error_.data() : curl_easy_strerror(result);
    }
  }

  HttpResponse finish(CURLcode result) {
    response_.status = status();
    response_.error = describe(result);
    response_.untrusted = result == CURLE_PEER_FAILED_VERIFICATION;
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy(), CURLINFO_RETRY_AFTER, &seconds);
    response_.retry_after =
        std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, longest_retry_after_seconds));
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(easy(), CURLH_HEADER, -1, header));) {
      response_.headers[lower_case(header->name)] = header->value;
    }
    if (request_.connect_only && result == CURLE_OK) {
      take_socket();
    } else if (const auto pool = pool_.lock()) {
      update(*pool, result);
    }
    detach();
    return std::move(response_);
  }

  // libcurl closes its own descriptor.
  void take_socket() {
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(easy(), CURLINFO_ACTIVESOCKET, &socket);
    if (Fd copy(::fcntl(socket, F_DUPFD_CLOEXEC, 0)); copy) {
      response_.socket = std::make_shared<Fd>(std::move(copy));
    } else {
      response_.error = std::strerror(errno);
    }
  }

  void update(Pool& pool, CURLcode result) {
    auto& idle = pool.idle;
    // A 404 to a GET is how a sound server says that there is no Lease yet, for as long as that is so.
    const bool is_error = response_.status >= 400 && !(response_.status == 404 && request_.method == "GET");
    connection_->errors_in_a_row = is_error ? connection_->errors_in_a_row + 1 : 0;
    if (connection_->errors_in_a_row >= errors_before_reconnect && pool.may_reconnect()) {
      idle.clear();  // they may lead to the same backend
    } else if (result == CURLE_OK) {
      connection_->answered = now();
      if (idle.size() == most_idle_connections) idle.erase(idle.begin());
      idle.push_back(connection_);
    } else if (result == CURLE_OPERATION_TIMEDOUT) {
      // Whatever silenced this connection has probably silenced all that have not been heard since.
      std::erase_if(idle, [&](const auto& connection) { return connection->answered < started_; });
    }
  }

  void detach() {
    if (connection_) connection_->remove(easy());
    easy_.reset();
    connection_.reset();
  }

  using OnData = decltype(HttpRequest::on_data);

  std::shared_ptr<Connection> connection_;  // empty once the transfer has ended
  std::weak_ptr<Pool> pool_;
  Time started_ = now();
  HttpRequest request_;
  std::shared_ptr<OnData> on_data_ = std::make_shared<OnData>(std::move(request_.on_data));
  std::function<void(HttpResponse)> on_done_;
  HttpResponse response_;
  std::string piece_;
  std::optional<CURLcode> result_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  List headers_;
  List connect_to_;
  std::unique_ptr<CURL, Releaser<curl_easy_cleanup>> easy_{curl_easy_init()};
};

HttpClient::Connection::Connection(Loop& loop)
    : loop_(loop), timer_(loop, [this] { act(CURL_SOCKET_TIMEOUT, 0); }), multi_(curl_multi_init()) {
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &Connection::on_socket);
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &Connection::on_timeout);
  curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, most_servers_a_connection);
}

void HttpClient::Connection::add(CURL* easy, std::weak_ptr<Transfer> transfer) {
  transfer_ = std::move(transfer);
  curl_multi_add_handle(multi_.get(), easy);
}

int HttpClient::Connection::on_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* connection,
                                      void* /*unused*/) {
  auto& self = *static_cast<Connection*>(connection);
  if (wanted == CURL_POLL_REMOVE) {
    self.sockets_.erase(socket);
    return 0;
  }
  const auto if_wanted = [&](int poll, int event) -> std::function<void()> {
    if ((wanted & poll) == 0) return nullptr;
    return [&self, socket, event] { self.act(socket, event); };
  };
  auto& watch = self.sockets_.try_emplace(socket, self.loop_, socket).first->second;
  watch.on_readable(if_wanted(CURL_POLL_IN, CURL_CSELECT_IN));
  watch.on_writable(if_wanted(CURL_POLL_OUT, CURL_CSELECT_OUT));
  return 0;
}

int HttpClient::Connection::on_timeout(CURLM* /*multi*/, long milliseconds, void* connection) {
  static_cast<Connection*>(connection)->timer_.set(milliseconds < 0 ? never : now() + milliseconds * 1ms);
  return 0;
}

void HttpClient::Connection::act(curl_socket_t socket, int event) {
  const auto keep_alive = shared_from_this();
  int count = 0;
  curl_multi_socket_action(multi_.get(), socket, event, &count);
  // libcurl announces each deadline once, so a timer that rang early by its clock would never be set again.
  long milliseconds = -1;
  curl_multi_timeout(multi_.get(), &milliseconds);
  on_timeout(multi_.get(), milliseconds, this);

  if (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
    transfer_.lock()->note_end(message->data.result);
  }
  Transfer::deliver(
      std::weak_ptr(transfer_));  // a copy: a callback may start this connection's next transfer
}

HttpClient::HttpClient(Loop& loop) : loop_(loop), pool_(std::make_shared<Pool>()) {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
}

CallHandle HttpClient::send(HttpRequest request, std::function<void(HttpResponse)> on_done) {
  auto& idle = pool_->idle;
  if (request.fresh_connection) idle.clear();
  try {
    if (idle.empty()) idle.push_back(std::make_shared<Connection>(loop_));
  } catch (const std::system_error& error) {
    // With no descriptor left, the call fails like any other that gets no connection.
    auto call = std::make_shared<Call>();
    loop_.post([wanted = std::weak_ptr(call), on_done = std::move(on_done), why = std::string(error.what())] {
      if (!wanted.expired()) on_done({.error = why});
    });
    return call;
  }
  const auto connection = idle.back();
  idle.pop_back();
  auto transfer = std::make_shared<Transfer>(connection, pool_, std::move(request), std::move(on_done));
  connection->add(transfer->easy(), transfer);
  return transfer;
}

}  // namespace leasekeeper::kube
