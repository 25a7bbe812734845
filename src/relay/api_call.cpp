#include "relay/api_call.h"

#include <fmt/core.h>

#include <utility>

#include "kube/lease_json.h"
#include "kube/names.h"
#include "relay/certificate.h"
#include "relay/lease_body.h"

namespace leasekeeper::relay {
namespace {

constexpr Duration held_watch_limit = 5min;
constexpr Duration first_gate_limit = 2s;
constexpr std::uint64_t largest_request = 32 << 20;  // the API server takes 3 MiB, but can proxy more
constexpr std::size_t most_copied = Budget::most_held / 4;
constexpr int most_declines = 3;

std::string_view bearer_token(const Head& head) {
  const std::string_view value = head.authorization;
  return value.starts_with("Bearer ") || value.starts_with("bearer ") ? value.substr(value.find(' ') + 1)
                                                                      : "";
}

bool is_impersonation(std::string_view name) {
  constexpr std::string_view prefix = "impersonate-";
  return same_name(name.substr(0, prefix.size()), prefix);
}

bool impersonates(const Head& head) {
  bool found = false;
  for_each_field(head.lines,
                 [&](std::string_view name, std::string_view) { found |= is_impersonation(name); });
  return found;
}

}  // namespace

std::shared_ptr<Exchange> ApiCall::begin(Shared& shared, Downstream& client, StreamId stream, Head head) {
  const auto call = std::make_shared<ApiCall>(shared, client, stream, std::move(head));
  if (!call->request.method.empty()) call->admit(client);
  return call;
}

ApiCall::ApiCall(Shared& shared, Downstream& client, StreamId stream, Head head)
    : Exchange(shared.budget, client, stream, std::move(head)),
      shared_(shared),
      id_{client.id, ++shared.last_number},
      api_(classify(request.method, request.target, !request.upgrade.empty(), client.multiplexes())),
      kept_(shared.budget.held, request.size()),
      multiplexed_(client.multiplexes()) {
  is_write = api_.writes;
  shared_.calls.emplace_hint(shared_.calls.end(), id_.number, this);
}

ApiCall::~ApiCall() { shared_.calls.erase(id_.number); }

void ApiCall::enter(Stage stage) {
  stage_ = stage;
  since_ = now();
}

// The request

void ApiCall::admit(Downstream& client) {
  const auto token = bearer_token(request);
  lent_ = is_same_secret(token, route().lent_token);
  // A table, as kubectl asks for, is not something that the keeper can give.
  const bool for_lease =
      !api_.lease_namespace.empty() && request.field("accept").find("as=") == std::string::npos;
  const bool matters = for_lease || api_.lists_or_watches() || api_.is_discovery || !client.is_controller;
  const bool has_pods_token = lent_ || (matters && route().is_own_token(token));
  client.is_controller |= has_pods_token;
  // The keeper acts with the pod's rights, so only for a request that the API server would judge by those.
  const bool from_controller = matters && has_pods_token && !impersonates(request);
  // Lease calls with a token that has got a 401 are passed on, so that the controller sees the 401 itself.
  const auto& refused = shared_.refused_tokens;
  const bool for_keeper =
      for_lease && from_controller && (refused.empty() || !refused.contains(sha256(token)));
  if (from_controller && !api_.collection.empty())
    trace_ = std::make_unique<CollectionTrace>(shared_.notes, id_.number, api_);
  std::string().swap(api_.collection);
  follows_rewinds_ = from_controller && api_.lists_or_watches();
  may_brake_ = (has_pods_token || client.is_controller) && !api_.long_running && api_.lease_namespace.empty();
  if (shared_.hold_limit > 0s && !api_.writes && !api_.is_watch() && !for_lease)
    held_until_ = since_ + shared_.hold_limit;

  const auto share = for_keeper        ? Budget::for_lease
                     : api_.is_watch() ? Budget::for_watch
                                       : Budget::for_request;
  if (!shared_.budget.allows(share) && !(client.is_controller && shared_.evict_stranger()))
    return on_no_room();
  if (request.length > (for_keeper ? largest_lease : largest_request))
    return refuse(413, "RequestEntityTooLarge", "the request is over the relay's limit");
  if (for_keeper) return enter(Stage::lease_body);
  if (for_lease && api_.writes && !from_controller)
    asked_ = std::make_unique<Asked>(Asked{.by_stranger = true});
  pass_on();
}

void ApiCall::on_no_room() {
  if (over()) return;
  ++shared_.troubles["refused, since the relay is at its limit of memory or open files"];
  last_on_connection = true;
  refuse(429, "TooManyRequests", "the relay is full: too many watches and requests are open", true);
}

void ApiCall::on_request_data(std::string_view bytes) {
  if (over()) return;
  body_moved_ = now();
  if (stage_ != Stage::lease_body) {
    Exchange::on_request_data(bytes);
    has_whole_body_ &= shared_.budget.held < most_copied;
  }
  has_whole_body_ ? void(body_ += bytes) : std::string().swap(body_);
  kept_.set(request.size() + body_.capacity());
  if (stage_ == Stage::lease_body && body_.size() > largest_lease)
    refuse(413, "RequestEntityTooLarge", "the request is over the relay's limit");
}

void ApiCall::on_request_end() {
  Exchange::on_request_end();
  if (stage_ == Stage::lease_body && !over()) ask_keeper();
}

// A write that is whole is still seen to its end, since the fence has to know when it can no longer land.
void ApiCall::on_client_gone() {
  Exchange::on_client_gone();
  if (const auto trace = std::move(trace_)) trace->on_client_gone();
  if (!over() && !(in_flight_ && upload.ended)) cut_off();
}

// A Lease

void ApiCall::ask_keeper() {
  enter(Stage::with_keeper);
  std::optional<LeaseRequest::Write> write;
  if (api_.writes) {
    auto read = read_lease_body(api_, request.field("content-type"), body_);
    api_.lease_name = std::move(read.name);
    write = std::move(read.write);
  }
  if (!kube::lease_name_problem(api_.lease_name).empty()) return on_response_from_keeper({id_});
  asked_ = std::make_unique<Asked>(Asked{{id_,
                                          {api_.lease_namespace, api_.lease_name},
                                          std::move(write),
                                          api_.timeout,
                                          is_elector(request.field("user-agent")),
                                          api_.may_be_cached}});
  shared_.tell_keeper(asked_->request);
}

void ApiCall::on_response_from_keeper(const Respond& respond) {
  if (stage_ != Stage::with_keeper || over()) return;
  enter(Stage::with_pool);
  if (respond.lease || !respond.conflict.empty()) asked_.reset();
  if (respond.lease) {
    return reply(api_.verb == "create" ? 201 : 200,
                 kube::encode_lease(*respond.lease, api_.lease_namespace, api_.lease_name), false);
  }
  if (!respond.conflict.empty())
    return refuse(409, api_.verb == "create" ? "AlreadyExists" : "Conflict", respond.conflict);
  if (respond.rebase != 0)
    body_ = rebase_lease_body(api_, request.field("content-type"), body_, respond.rebase);
  if (!body_.empty()) request.length = body_.size();
  upload.append(body_);
  pass_on();
}

// Before the client has the whole reply, so that the keeper hears of it before the client's next request.
void ApiCall::report_result() {
  const auto asked = std::move(asked_);
  if (!asked) return;
  if (!asked->by_stranger) {
    shared_.tell_keeper(
        read_lease_reply(std::move(asked->request), response.status, asked->content_type, asked->reply));
  } else if (response.status / 100 == 2) {
    shared_.tell_keeper(read_strangers_write(api_, asked->content_type, asked->reply, since_));
  }
}

// The write fence

void ApiCall::pass_on() {
  if (api_.writes && !shared_.gate) return enter(Stage::before_gate);
  under_permit_ |= api_.writes && shared_.gate->admit_until != never;
  if (!may_brake_ || is_unanswered_ || !shared_.brake_line.holds(api_.writes)) return go_to_pool();
  enter(Stage::braked);
  shared_.brake_line.waiting.push_back(id_.number);
}

void ApiCall::go_to_pool() {
  enter(Stage::with_pool);
  set_unanswered(may_brake_);
  if (passes_fence()) shared_.pool->send(shared_from_this(), lent_);
}

void ApiCall::leave_brake_line() {
  if (stage_ == Stage::braked && !over()) go_to_pool();
}

void ApiCall::set_unanswered(bool is_unanswered) {
  shared_.brake_line.unanswered += int(is_unanswered) - int(std::exchange(is_unanswered_, is_unanswered));
}

// The header is looked for only where it may come to matter.
void ApiCall::note_priority_level(const Head& head) {
  auto& line = shared_.brake_line;
  const bool is_lease = asked_ && !asked_->by_stranger;
  if (!is_lease && !(is_unanswered_ && line.unanswered > 1)) return;
  const auto level = head.field("x-kubernetes-pf-prioritylevel-uid");
  if (level.empty()) return;
  is_lease ? shared_.traffic.lease_level = level
           : shared_.traffic.priority_level = line.level_of(api_.writes) = level;
}

void ApiCall::on_first_gate() {
  if (stage_ == Stage::before_gate && !over()) pass_on();
}

bool ApiCall::passes_fence() {
  const auto& gate = shared_.gate;
  if (!api_.writes || (gate && now() < gate->admit_until && !(under_permit_ && gate->drain != 0)))
    return true;
  ++shared_.counts.refused_writes;
  refuse(503, "ServiceUnavailable", "the write was not sent, because the controller has no permit to lead",
         true);
  return false;
}

// Checked again just before the request is sent, however long it has waited.
bool ApiCall::may_send() {
  if (stage_ != Stage::with_pool || !passes_fence()) return false;
  enter(Stage::sent);
  if (follows_rewinds_ && declined_ == 0) relist_path_ = shared_.relists.prepare(api_, request.target);
  in_flight_ = api_.writes;
  delays_drain_ = in_flight_ && shared_.gate->drain == 0;
  shared_.writes_in_flight += delays_drain_ ? 1 : 0;
  return true;
}

void ApiCall::on_permit_over() {
  if (delays_drain_) recall("the controller's permit has ended");
}

void ApiCall::recall(const std::string& why) {
  ++shared_.troubles["given up, since " + why];
  recalled = true;
  if (!multiplexed_) return fail();
  refuse(502, "InternalError", "the write was given up, and may or may not have been made, because " + why);
}

// The write is no longer in flight.
void ApiCall::land() {
  in_flight_ = false;
  if (std::exchange(delays_drain_, false)) --shared_.writes_in_flight;
}

std::string ApiCall::credentials() const {
  if (!lent_)
    return request.authorization.empty() ? "" : fmt::format("Authorization: {}\r\n", request.authorization);
  // As in client-go, a request's own impersonation replaces the kubeconfig's.
  const bool replaces = !route().impersonation.empty() && impersonates(request);
  return replaces ? route().authorization : route().impersonation + route().authorization;
}

// The response

void ApiCall::on_response(Head head) {
  const int status = head.status;
  land();
  note_priority_level(head);
  set_unanswered(false);
  count(status);
  if (api_.verb == "get" && !api_.long_running)
    shared_.traffic.slowest_get = std::max(shared_.traffic.slowest_get, now() - since_);
  shared_.traffic.answered = true;
  shared_.traffic.throttled |= status == 429 && !api_.eviction;
  if (status == 401 || !shared_.refused_tokens.empty()) note_old_token(status);
  if (trace_) trace_->on_response(status);
  forget_request();
  if (asked_) asked_->content_type = head.field("content-type");
  Exchange::on_response(std::move(head));
  if (client() == nullptr && !asked_) cut_off();
}

void ApiCall::note_old_token(int status) {
  const auto token = bearer_token(request);
  if (!is_same_secret(token, route().token) && route().is_own_token(token))
    shared_.refused_tokens.on_response(shared_.notes, sha256(token), status);
}

void ApiCall::on_response_data(std::string_view bytes) {
  if (trace_) trace_->on_data(bytes);
  if (asked_) {
    asked_->reply += bytes;
    kept_.set(asked_->reply.capacity());
    if (asked_->reply.size() >=
        std::min<std::uint64_t>(response.length.value_or(largest_lease), largest_lease))
      report_result();
  }
  if (const auto end = ends_after_event_ && !over() ? bytes.find('\n') : bytes.npos; end != bytes.npos) {
    Exchange::on_response_data(bytes.substr(0, end + 1));
    return end_watch();
  }
  if (!bytes.empty()) inside_event_ = bytes.back() != '\n';
  if (client() != nullptr) return Exchange::on_response_data(bytes);
  if (!asked_) cut_off();
}

void ApiCall::reply(int status, std::string_view body, bool retry) {
  count(status);
  Exchange::reply(status, body, retry);
}

// Every call comes here once, however it ends.
void ApiCall::on_over() {
  if (trace_) trace_->on_server_done();
  if (api_.is_watch() || (response.status == 200 && !cut))
    shared_.relists.on_over(std::exchange(relist_path_, ""));
  land();
  set_unanswered(false);
  forget_request();
  stage_ == Stage::with_keeper
      ? shared_.tell_keeper(LeaseRequestGone{id_, {api_.lease_namespace, api_.lease_name}})
      : report_result();
}

// A watch lasts for minutes, and needs these no more.
void ApiCall::forget_request() {
  for (auto* text : {&request.target, &request.lines, &request.authorization, &body_})
    std::string().swap(*text);
  has_whole_body_ = false;
  kept_.set(0);
}

void ApiCall::count(int status) {
  shared_.traffic.writes |= is_work();
  ++shared_.traffic.requests;
  ++shared_.counts.requests[{api_.verb, status}];
}

// Failures

// A watch waits. Any error but "connection refused", which the relay cannot give, would make an informer list
// everything again.
void ApiCall::on_unreachable(const std::string& why, DialFailure failure) {
  if (over() || stage_ != Stage::with_pool) return;
  const bool is_held = now() < held_until_ && failure != DialFailure::distrusted;
  shared_.traffic.reads_wait |= is_held;
  if (is_held && !route().observe_only) return enter(Stage::held);
  if (route().observe_only || (failure == DialFailure::hung_up && !api_.writes && !api_.is_watch()))
    return on_lost(why);
  if (!api_.is_watch()) turn_away(503, "cannot reach the API server: " + why, false);
}

void ApiCall::release() {
  if (stage_ == Stage::held && !over()) pass_on();
}

void ApiCall::on_rewind() {
  relist_path_.clear();
  if (follows_rewinds_ && stage_ == Stage::sent) on_quiet("etcd has gone back in time");
}

// The client would have waited on in silence, so it sees no failure where that can be helped.
void ApiCall::on_quiet(const std::string& why) {
  if (!api_.is_watch() || route().observe_only || over()) return;
  if (!is_open_watch() || !may_end_cleanly()) return on_lost(why);
  ++shared_.troubles["ended, since " + why];
  end_watch();
}

void ApiCall::on_lost(const std::string& why) {
  if (over()) return;
  ++shared_.troubles["cut short on the way to the API server: " + why];
  if (route().observe_only) {
    if (client() != nullptr) client()->close(why);
    cut_off();
  } else if (api_.is_watch() && (is_tunnel() || (is_open_watch() && multiplexed_))) {
    end_watch();  // After a reset stream, client-go would list everything again.
  } else if (multiplexed_ && !api_.writes) {
    // client-go sends a read again when its connection breaks, but not when its stream does. This connection
    // carries others, so Retry-After asks for the same. After a 429 an informer does not list again.
    turn_away(api_.is_watch() ? 429 : 503, "no reply from the API server: " + why, true);
  } else {
    shared_.counts.ended_watches += is_open_watch() ? 1 : 0;
    fail();
  }
}

// As the API server would end it, so that the client watches again from its last version.
void ApiCall::end_watch() {
  ++shared_.counts.ended_watches;
  end_response();
}

// Clients of HTTP/2 drop part of an event. Some of HTTP/1.1, such as kopf, parse it and die.
bool ApiCall::may_end_cleanly() const { return multiplexed_ || !inside_event_; }

// Clients are written for what a network does. One of HTTP/1.1 has a connection to itself, which breaks. One
// of HTTP/2 shares it with other requests, and gets a status instead.
void ApiCall::turn_away(int status, const std::string& message, bool retry) {
  if (multiplexed_)
    return refuse(status, status == 429 ? "TooManyRequests" : "ServiceUnavailable", message, retry);
  ++shared_.troubles["broken off: " + message];
  fail();
}

// The client's stream or connection breaks, as it would without the relay.
void ApiCall::fail() {
  if (over()) return;
  if (response.status == 0) count(0);
  may_have_arrived = in_flight_ && (request.method == "POST" || request.method == "PATCH");
  if (trace_) trace_->on_broken();
  cut_off();
}

void ApiCall::on_reset(const std::string& why) {
  ++shared_.troubles["cut short by the API server: " + why];
  fail();
}

// As after a GOAWAY. An HTTP/1.1 client would never have seen that, so the relay sends the request again.
void ApiCall::on_declined(const std::string& why) {
  land();
  if (!has_whole_body_ || ++declined_ > most_declines)
    return turn_away(503, "the API server did not take the request: " + why, true);
  upload.clear();
  upload.append(body_);
  pass_on();
}

// Once, since a read that is only slow would double the server's load. What is proxied on may not be a mere
// read.
bool ApiCall::may_be_sent_again() const {
  return !over() && response.status == 0 && !api_.writes && !api_.long_running && has_whole_body_ &&
         declined_ == 0 && !route().observe_only;
}

void ApiCall::shed() {
  const std::string why = "the relay holds too much that has not been read";
  if (in_flight_) return recall(why);
  ++shared_.troubles["ended, since " + why];
  upload.clear();
  if (response.status == 0) return turn_away(429, why, true);
  download.clear();
  if (!is_open_watch()) return cut_off();
  shared_.counts.ended_watches += over() ? 0 : 1;
  multiplexed_ ? end_response() : cut_off();
  wake_client();
}

// A client of HTTP/1.1 may only be busy, so it still gets whole events, and then a clean end.
void ApiCall::end_unread_watch() {
  if (!multiplexed_ && !is_tunnel()) {
    ends_after_event_ = inside_event_;
    if (!inside_event_ && !over()) end_watch();
    return;
  }
  ++shared_.counts.ended_watches;
  download.clear();
  cut_off();
}

void ApiCall::check_limits(Time time) {
  if (trace_ && is_open_watch())
    trace_->check_reader(download.size(), multiplexed_ ? nullptr : client()->socket());
  if (over()) return;
  shared_.traffic.writes |= is_work();
  if (!upload.empty()) body_moved_ = time;
  const Duration waited = time - since_;
  shared_.traffic.reads_wait |=
      time < held_until_ && (stage_ == Stage::held || (stage_ == Stage::with_pool && waited >= 1s));
  if (stage_ == Stage::held) {
    if (time >= held_until_) turn_away(503, "cannot reach the API server", false);
  } else if (stage_ == Stage::braked) {
    ++shared_.traffic.braked;
    if (passes_fence() && waited >= BrakeLine::longest_wait)
      refuse(429, "TooManyRequests", "the request was held back for the Lease's renewal, and not sent", true);
  } else if (!upload.ended && time >= body_moved_ + Downstream::stall_limit) {
    refuse(408, "Timeout", "the request's body has stalled");
  } else if (stage_ == Stage::before_gate && waited >= first_gate_limit) {
    passes_fence();
  } else if (stage_ == Stage::with_pool && passes_fence()) {
    if (api_.is_watch() && !route().observe_only) {
      if (waited >= held_watch_limit) turn_away(429, "cannot reach the API server", true);
    } else if (waited >= Dialler::timeout) {
      on_unreachable("no connection within " + format_duration(Dialler::timeout), DialFailure::unreachable);
    }
  } else if (in_flight_ && client() == nullptr && waited >= Upstream::response_limit) {
    recall("the client has left and the API server does not answer");
  }
}

}  // namespace leasekeeper::relay
