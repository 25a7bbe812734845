#include "relay/session.h"

#include <fmt/core.h>
#include <openssl/crypto.h>

#include <utility>

#include "base/json.h"
#include "kube/lease_json.h"
#include "kube/names.h"
#include "relay/certificate.h"
#include "relay/lease_body.h"

namespace leasekeeper::relay {
namespace {

constexpr Duration stall_limit = 10s;     // for a request's head, and for each piece of its body
constexpr Duration idle_limit = 2min;     // longer than Go's, so that it is the client which closes
constexpr Duration connect_limit = 30s;   // client-go's
constexpr Duration response_limit = 75s;  // the API server answers within 60 s
constexpr Duration bookmark_limit = 90s;  // it sends one about every minute
constexpr Duration last_chance = 5s;
constexpr Duration held_watch_limit = 5min;
constexpr Duration reconnect_interval = 1s;
constexpr Duration closing_time = 1s;
constexpr std::uint64_t largest_request = 32 << 20;  // the API server takes 3 MiB, but can proxy more
constexpr int steps_a_turn = 8;

constexpr std::string_view last_chunk = "0\r\n\r\n";

std::string_view bearer_token(const Head& head) {
  const std::string_view value = head.authorization;
  return value.starts_with("Bearer ") || value.starts_with("bearer ") ? value.substr(value.find(' ') + 1)
                                                                      : "";
}

bool is_same_secret(std::string_view a, std::string_view b) {
  return !a.empty() && a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

void add_framing(std::string& out, const Head& head, bool chunked) {
  if (head.upgrade) out += "Connection: Upgrade\r\n";
  if (chunked) out += "Transfer-Encoding: chunked\r\n";
  if (!chunked && head.length) out += fmt::format("Content-Length: {}\r\n", *head.length);
  out += "\r\n";
}

// Moves what there is of the body to `out`, and returns that. In chunks, `out` always ends with a whole one.
std::string_view move_body(HttpParser& parser, std::string_view& bytes, std::string& out, bool chunked) {
  constexpr std::string_view room_for_size = "000000\r\n";
  const auto begin = out.size();
  if (chunked) out += room_for_size;
  const auto body_begin = out.size();
  parser.read_body(bytes, out);
  const auto size = out.size() - body_begin;
  if (chunked && size == 0) out.resize(begin);
  if (chunked && size > 0) {
    fmt::format_to(&out[begin], "{:06x}", size);
    out += "\r\n";
  }
  if (chunked && parser.done()) out += last_chunk;
  return size == 0 ? std::string_view() : std::string_view(out).substr(body_begin, size);
}

// Empty, and with the memory of its last use.
std::string& scratch() {
  thread_local std::string bytes;
  bytes.clear();
  return bytes;
}

}  // namespace

Session::Session(Shared& shared, std::uint64_t id, Fd socket, Owned<SSL> tls)
    : shared_(shared), id_(id), head_due_(now() + stall_limit) {
  client_.emplace(shared.loop, std::move(socket), std::move(tls)).on_ready([this] { shared_.wake(id_); });
}

Session::~Session() {
  if (exchange_) land();
  if (exchange_ && exchange_->stage == Stage::with_keeper)
    shared_.tell_keeper(LeaseRequestGone{{id_, requests_}});
}

bool Session::advance() {
  if (exchange_ && exchange_->in_flight && now() >= shared_.gate.abort_at) {
    lose_upstream("the write was given up, because the controller's permit has ended");
  }

  int steps = 0;
  while (steps < steps_a_turn && step()) ++steps;
  // The other sessions get their turn before a long transfer goes on.
  if (steps == steps_a_turn) shared_.loop.post([&shared = shared_, id = id_] { shared.wake(id); });

  if (client_ && (client_->closed() || now() >= closing_until_)) client_.reset();
  if (client_) client_->await(wants_client_input());
  if (exchange_ && exchange_->upstream) exchange_->upstream->await(wants_upstream_input());
  return client_ || (exchange_ && exchange_->in_flight && request_.done());
}

bool Session::wants_client_input() const {
  if (!exchange_) return !client_->blocked() || closing_until_ != never;
  if (exchange_->stage == Stage::lease_body) return true;
  const bool sends =
      exchange_->stage == Stage::tunnel || (exchange_->stage == Stage::relaying && !request_.done());
  // Otherwise it is read only to see it go.
  return sends ? !exchange_->upstream->blocked() : client_->kept() < longest_head;
}

bool Session::wants_upstream_input() const { return !client_ || !client_->blocked(); }

// True if something moved, so that more may.
bool Session::step() {
  if (client_ && !client_->handshake()) return false;
  if (client_) client_->flush();
  if (!exchange_) return client_ && wants_client_input() && read_request_head();

  auto& exchange = *exchange_;
  if (exchange.upstream) exchange.upstream->flush();
  if (exchange.stage == Stage::lease_body) return client_ && read_lease_body();
  if (exchange.stage == Stage::tunnel) return client_ && relay_tunnel();

  bool moved = false;
  if (client_ && wants_client_input()) {
    if (exchange.stage == Stage::relaying && !request_.done()) {
      moved = relay_request_body();
    } else {
      client_->keep(client_->read());
    }
  }
  if (!exchange_) return true;
  if (exchange.stage == Stage::connecting) return client_ && !client_->closed() && connect();
  return (exchange.stage == Stage::relaying && wants_upstream_input() && relay_response()) || moved;
}

// The request

bool Session::read_request_head() {
  auto bytes = client_->read();
  // After a refusal the rest is read and dropped. Closing with it unread could lose the client our reply.
  if (closing_until_ != never) {
    client_->keep({});
    return client_->has_more();
  }

  if (!bytes.empty()) head_due_ = std::min(head_due_, now() + stall_limit);
  const bool complete = request_.read_head(bytes);
  client_->keep(bytes);
  if (!request_.error().empty()) {
    refuse(request_.too_long() ? 431 : 400, "BadRequest", request_.error());
    return true;
  }
  if (!complete) return client_->has_more();

  const Head& head = request_.head();
  auto& exchange = exchange_.emplace(Exchange{.api = classify(head.method, head.target, head.upgrade)});
  ++requests_;
  exchange.lent = is_same_secret(bearer_token(head), shared_.upstream.route().lent_token);
  // A table, as kubectl asks for, is not something that the keeper can give.
  const bool for_lease =
      !exchange.api.lease_namespace.empty() && head.accept.find("as=") == std::string::npos;
  const bool from_controller = exchange.lent || ((for_lease || !is_controller_) && is_controller(head));
  is_controller_ |= from_controller;

  if (head.length > (for_lease && from_controller ? largest_lease : largest_request)) {
    refuse(413, "RequestEntityTooLarge", "the request is over the relay's limit");
    return true;
  }
  if (head.expects_continue) client_->write("HTTP/1.1 100 Continue\r\n\r\n");
  if (for_lease && from_controller) {
    exchange.stage = Stage::lease_body;
  } else if (for_lease) {
    exchange.passed_because = "its credentials are not the keeper's";
  }
  return true;
}

bool Session::is_controller(const Head& head) const {
  const auto token = bearer_token(head);
  return !token.empty() && shared_.upstream.route().own_tokens.contains(sha256(token));
}

bool Session::read_lease_body() {
  auto& exchange = *exchange_;
  auto bytes = client_->read();
  const bool complete = request_.read_body(bytes, exchange.lease_body);
  client_->keep(bytes);
  if (!request_.error().empty()) {
    refuse(400, "BadRequest", request_.error());
  } else if (exchange.lease_body.size() > largest_lease) {
    refuse(413, "RequestEntityTooLarge", "the request is over the relay's limit");
  } else if (!complete) {
    return client_->has_more();
  } else if (!exchange.api.writes) {
    ask_keeper(std::nullopt);
  } else {
    auto [name, write, problem] =
        relay::read_lease_body(exchange.api, request_.head().content_type, exchange.lease_body);
    exchange.api.lease_name = std::move(name);
    exchange.passed_because = std::move(problem);
    exchange.stage = Stage::connecting;
    if (write) ask_keeper(std::move(write));
  }
  return true;
}

void Session::ask_keeper(std::optional<LeaseRequest::Write> write) {
  const auto& api = exchange_->api;
  exchange_->stage =
      kube::lease_name_problem(api.lease_name).empty() ? Stage::with_keeper : Stage::connecting;
  if (exchange_->stage != Stage::with_keeper) return;
  shared_.tell_keeper(
      LeaseRequest{{id_, requests_}, {api.lease_namespace, api.lease_name}, std::move(write), api.timeout});
}

void Session::on_response_from_keeper(const Respond& respond) {
  if (!exchange_ || exchange_->stage != Stage::with_keeper || respond.id.number != requests_) return;
  const auto& api = exchange_->api;
  exchange_->stage = Stage::connecting;
  exchange_->since = now();
  if (respond.lease) {
    reply(api.verb == "create" ? 201 : 200,
          kube::encode_lease(*respond.lease, api.lease_namespace, api.lease_name));
  } else if (!respond.conflict.empty()) {
    refuse(409, api.verb == "create" ? "AlreadyExists" : "Conflict", respond.conflict);
  }
}

bool Session::connect() {
  auto& exchange = *exchange_;
  // Checked here, just before the request is sent, however long it has waited.
  if (exchange.api.writes && now() >= shared_.gate.admit_until) {
    ++shared_.counts.refused_writes;
    refuse(503, "ServiceUnavailable", "the write was not sent, because the controller has no permit to lead",
           true);
    return true;
  }
  if (exchange.lent && !shared_.upstream.route().has_credentials) return false;
  if (!exchange.upstream && !exchange.connecting)
    exchange.upstream = shared_.upstream.take_idle(exchange.lent);
  if (exchange.upstream) {
    send_request();
    return true;
  }

  if (!exchange.connecting && now() >= exchange.connect_at) {
    exchange.connecting =
        shared_.upstream.connect(exchange.lent, [this](auto stream, const std::string& error) {
          on_connected(std::move(stream), error);
          shared_.wake(id_);
        });
  }
  return false;
}

void Session::on_connected(std::unique_ptr<Stream> stream, const std::string& error) {
  exchange_->connecting.reset();
  exchange_->upstream = std::move(stream);
  if (exchange_->upstream) return exchange_->upstream->on_ready([this] { shared_.wake(id_); });
  if (shared_.upstream.route().observe_only) return lose_upstream(error);
  // Any error but "connection refused", which the relay cannot give, would make an informer list everything
  // again.
  exchange_->connect_at = now() + reconnect_interval;
  if (!watching()) refuse(503, "ServiceUnavailable", "cannot reach the API server: " + error);
}

void Session::send_request() {
  auto& exchange = *exchange_;
  const auto& url = shared_.upstream.url();
  Head& head = request_.head();
  auto& out = scratch();
  fmt::format_to(std::back_inserter(out), "{} {}{} HTTP/1.1\r\nHost: {}:{}\r\n", head.method, url.path,
                 head.target, url.host, url.port);
  if (exchange.lent) {
    out += shared_.upstream.route().own_headers;
  } else if (!head.authorization.empty()) {
    out.append("Authorization: ").append(head.authorization).append("\r\n");
  }
  out += head.lines;

  if (!exchange.lease_body.empty()) head.length = exchange.lease_body.size();
  exchange.request_chunked = head.chunked && !request_.done();
  add_framing(out, head, exchange.request_chunked);
  out += std::exchange(exchange.lease_body, {});
  if (!request_.done()) {
    auto bytes = client_->read();
    move_body(request_, bytes, out, exchange.request_chunked);
    client_->keep(bytes);
  }

  exchange.response.emplace(head.method == "HEAD" ? HttpParser::Kind::response_to_head
                                                  : HttpParser::Kind::response);
  exchange.stage = Stage::relaying;
  exchange.since = now();
  exchange.in_flight = exchange.api.writes;
  shared_.writes_in_flight += exchange.in_flight ? 1 : 0;
  if (exchange.in_flight) exchange.upstream->discard_unsent();  // also if we are killed
  exchange.upstream->on_ready([this] { shared_.wake(id_); });
  exchange.upstream->write(out);
  // A watch lasts for minutes, and needs these no more.
  for (auto* text : {&head.lines, &head.authorization, &head.target}) std::string().swap(*text);
}

bool Session::relay_request_body() {
  auto& out = scratch();
  auto bytes = client_->read();
  move_body(request_, bytes, out, exchange_->request_chunked);
  client_->keep(bytes);
  if (!request_.error().empty()) {
    exchange_->responding ? close_client() : refuse(400, "BadRequest", request_.error());
    return true;
  }
  exchange_->upstream->write(out);
  return !out.empty() || client_->has_more();
}

// The response

bool Session::relay_response() {
  auto& exchange = *exchange_;
  Stream& upstream = *exchange.upstream;
  auto& response = *exchange.response;
  auto& out = scratch();
  auto bytes = upstream.read();
  if (!exchange.responding && response.read_head(bytes)) {
    const int status = response.head().status;
    if (status / 100 == 1 && status != 101) {
      upstream.keep(bytes);
      response = HttpParser(HttpParser::Kind::response);
      return true;
    }
    begin_response(out);
  }
  if (exchange.responding && exchange.stage == Stage::relaying) {
    const auto body = move_body(response, bytes, out, exchange.response_chunked);
    if (watching()) exchange.events.take(body);
  }
  upstream.keep(bytes);
  if (client_) client_->write(out);
  if (exchange.stage == Stage::tunnel) return true;

  if (response.done()) {
    const bool reusable = response.head().keep_alive && request_.done() && !upstream.blocked() &&
                          !upstream.closed() && upstream.kept() == 0;
    if (reusable) shared_.upstream.give_back(std::move(exchange.upstream), exchange.lent);
    finish();
  } else if (!response.error().empty() || upstream.closed()) {
    lose_upstream(upstream.closed() ? upstream.error() : response.error());
  } else {
    return upstream.has_more();
  }
  return true;
}

void Session::begin_response(std::string& out) {
  auto& exchange = *exchange_;
  Head& head = exchange.response->head();
  exchange.responding = true;
  exchange.response_chunked = !exchange.response->done() && !head.length;
  exchange.events = WatchEvents(head.content_type);
  if (head.status == 101) exchange.stage = Stage::tunnel;
  land();
  count(head.status);
  if (exchange.api.verb == "get" && !exchange.api.long_running) {
    shared_.traffic.slowest_get = std::max(shared_.traffic.slowest_get, now() - exchange.since);
  }
  shared_.traffic.throttled |= head.status == 429 && !exchange.api.eviction;
  if (exchange.api.writes && head.status / 100 == 2 && !exchange.passed_because.empty()) {
    shared_.traffic.passed_write = {{exchange.api.lease_namespace, exchange.api.lease_name},
                                    exchange.passed_because};
  }

  fmt::format_to(std::back_inserter(out), "HTTP/1.1 {} {}\r\n{}", head.status, head.reason, head.lines);
  std::string().swap(head.lines);
  add_framing(out, head, exchange.response_chunked);
}

bool Session::relay_tunnel() {
  Stream& upstream = *exchange_->upstream;
  bool moved = false;
  for (const auto& [from, to] : {std::pair{&*client_, &upstream}, std::pair{&upstream, &*client_}}) {
    if (to->blocked()) continue;
    const auto bytes = from->read();
    to->write(bytes);
    from->keep({});
    moved |= !bytes.empty();
  }
  if (upstream.closed() && !client_->blocked()) close_client();
  return moved;
}

// A watch is ended as the API server would end it, so that the client watches again from its last version.
void Session::lose_upstream(const std::string& why) {
  auto& exchange = *exchange_;
  if (shared_.upstream.route().observe_only && !(exchange.responding && exchange.response->ends_at_close())) {
    close_client();
    return finish();
  }
  if (!exchange.responding) {
    // On 429 an informer watches again, where on any other error it lists again.
    return watching() ? refuse(429, "TooManyRequests", why, true)
                      : refuse(502, "InternalError", "no reply from the API server: " + why);
  }
  const bool ends_cleanly =
      watching() ? exchange.events.between_events() : exchange.response->ends_at_close();
  shared_.counts.ended_watches += watching() ? 1 : 0;
  if (client_ && ends_cleanly && exchange.response_chunked) {
    client_->write(last_chunk);
  } else {
    close_client();
  }
  finish();
}

void Session::on_path_lost(Time silent_since) {
  if (!exchange_) return;
  auto& exchange = *exchange_;
  if (exchange.stage == Stage::connecting) {
    exchange.connecting.reset();
    exchange.connect_at = long_ago;
  }
  if (exchange.stage != Stage::relaying || exchange.upstream->last_input() >= silent_since) return;
  // A write gets a last chance, since giving it up leaves its sender in doubt.
  if (exchange.in_flight) {
    exchange.give_up_at = std::min(exchange.give_up_at, now() + last_chance);
  } else if (watching() || !exchange.responding) {
    lose_upstream("the connection did not survive an outage");
  }
}

void Session::check_limits() {
  const Time time = now();
  if (!exchange_) {
    if (time >= head_due_ && closing_until_ == never) close_client();
    return;
  }
  const auto& exchange = *exchange_;
  const bool awaits_body = client_ && !request_.done() &&
                           (exchange.stage == Stage::lease_body || exchange.stage == Stage::relaying);
  if (awaits_body && wants_client_input() &&
      time >= std::max(client_->last_input(), exchange.since) + stall_limit) {
    exchange.responding ? close_client() : refuse(408, "Timeout", "the request's body has stalled");
  } else if (exchange.stage == Stage::connecting &&
             time >= exchange.since + (watching() ? held_watch_limit : connect_limit)) {
    lose_upstream("cannot connect");
  } else if (exchange.stage == Stage::relaying && wants_upstream_input() &&
             !shared_.upstream.route().observe_only) {
    const Duration silent = time - std::max(exchange.upstream->last_input(), exchange.since);
    const bool is_dead = watching() && exchange.responding
                             ? exchange.api.wants_bookmarks && silent >= bookmark_limit
                             : (watching() || !exchange.api.long_running) && silent >= response_limit;
    if (is_dead || (exchange.in_flight && time >= exchange.give_up_at))
      lose_upstream("it was silent for " + format_duration(silent));
  }
}

// Replies of the relay's own

void Session::reply(int status, const std::string& body, std::string_view headers) {
  count(status);
  if (client_) {
    const bool has_body = request_.head().method != "HEAD";
    client_->write(fmt::format(
        "HTTP/1.1 {} \r\nContent-Type: application/json\r\nContent-Length: {}\r\n{}{}\r\n{}", status,
        body.size(), headers, request_.done() ? "" : "Connection: close\r\n", has_body ? body : ""));
  }
  finish();
}

// With Retry-After client-go sends the request again by itself, so that is for one which was not passed on.
void Session::refuse(int status, std::string_view reason, const std::string& message, bool retry) {
  reply(
      status,
      fmt::format(
          R"({{"kind":"Status","apiVersion":"v1","metadata":{{}},"status":"Failure","message":{},"reason":"{}","code":{}}})",
          json_quote("leasekeeper: " + message), reason, status),
      retry ? "Retry-After: 1\r\n" : "");
}

void Session::count(int status) {
  ++shared_.traffic.requests;
  ++shared_.counts.requests[{exchange_ ? exchange_->api.verb : "other", status}];
}

// The write is no longer in flight.
void Session::land() {
  if (std::exchange(exchange_->in_flight, false)) --shared_.writes_in_flight;
}

void Session::finish() {
  if (exchange_) land();
  exchange_.reset();
  head_due_ = now() + idle_limit;
  if (!request_.done()) closing_until_ = now() + closing_time;
  request_ = HttpParser(HttpParser::Kind::request);
}

}  // namespace leasekeeper::relay
