#include "kube/api.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/string_tools.h"
#include "kube/credentials.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

constexpr std::size_t longest_quoted_message = 400;

// Most errors are a Status, but a 429 from Priority and Fairness is plain text, and a proxy's is anything.
std::string server_message(const HttpResponse& response) {
  const auto message = Json::parse(response.body)["message"].string().value_or(response.body);
  return std::string(trim(shorten(message, longest_quoted_message)));
}

std::string describe(const HttpResponse& response, const std::string& permission, const Cluster& cluster) {
  if (response.status == 401) {
    return fmt::format("the API server does not accept the credentials from {} (401): renew them",
                       cluster.origin);
  }
  if (response.status == 403 && !permission.empty()) {
    return fmt::format(
        "not allowed to {} (403): grant that in a Role bound to this user. The API server says: {}",
        permission, server_message(response));
  }
  if (response.status >= 300) {
    return fmt::format("the API server answered {}: {}", response.status, server_message(response));
  }
  if (response.untrusted) {
    return fmt::format("cannot trust {}: {}; check the certificate authority and server name in {}",
                       cluster.server, response.error, cluster.origin);
  }
  return fmt::format("{} {}{}: {}", response.connected ? "no whole reply from" : "cannot reach",
                     cluster.server, cluster.proxy.empty() ? "" : " through the proxy", response.error);
}

Outcome judge(const HttpResponse& response) {
  if (!response.connected) return Outcome::unreachable;
  switch (response.status) {
    case 401:
    case 403: return Outcome::denied;
    case 400:
    case 405:
    case 413:
    case 415:
    case 422: return Outcome::rejected;
    case 404: return Outcome::not_found;
    case 409: return Outcome::conflict;
    case 429: return Outcome::throttled;
    default: return response.status / 100 == 2 && response.error.empty() ? Outcome::ok : Outcome::failed;
  }
}

}  // namespace

// A request that may first have to wait for a credential plugin's first answer.
class ApiClient::Exchange : public Call, public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(ApiClient& client, ApiRequest request, std::function<void(ApiReply)> on_done)
      : client_(client),
        credentials_(*client.credentials_),
        request_(std::move(request)),
        on_done_(std::move(on_done)) {}

  void begin() {
    credentials_.refresh();
    if (credentials_.usable()) return transmit(request_.options.timeout);

    const Time deadline = now() + request_.options.timeout;
    timer_.emplace(client_.loop_, [this] { give_up(); }).set(credentials_.fetching() ? deadline : now());
    if (!credentials_.fetching()) return;
    credentials_.after_fetch([weak = weak_from_this(), deadline] {
      const auto self = weak.lock();
      if (!self || !self->timer_) return;
      if (!self->credentials_.usable() || now() >= deadline) return self->timer_->set(now());
      self->timer_.reset();
      self->transmit(deadline - now());
    });
  }

 private:
  void transmit(Duration timeout) {
    const auto& cluster = credentials_.cluster();
    HttpRequest http{.method = request_.method,
                     .url = cluster.server + request_.path,
                     .headers = cluster.headers,
                     .body = std::move(request_.body),
                     .timeout = timeout,
                     .fresh_connection = request_.options.fresh_connection,
                     .verify_tls = cluster.verify_tls,
                     .proxy = cluster.proxy,
                     .on_data = std::move(request_.on_data),
                     .body_limit = request_.body_limit,
                     .tls = credentials_.tls(),
                     .tls_server_name = cluster.tls_server_name};
    // The server then stops queueing and working for a caller that has gone.
    http.url = with_query(http.url, fmt::format("timeout={}ms", std::max<long>(timeout / 1ms, 1)));
    http.headers.push_back("Accept: " + request_.accept);
    if (!http.body.empty()) http.headers.push_back("Content-Type: " + request_.content_type);
    if (!credentials_.token().empty())
      http.headers.push_back("Authorization: Bearer " + credentials_.token());
    auto& connections = request_.options.secondary ? client_.secondary_ : client_.http_;
    transfer_ =
        connections.send(std::move(http), [this](HttpResponse response) { receive(std::move(response)); });
  }

  void receive(HttpResponse response) {
    if (response.status == 401) credentials_.note_refusal();
    ApiReply reply{.outcome = judge(response),
                   .status = response.status,
                   .retry_after = response.retry_after,
                   .priority_level = response.headers["x-kubernetes-pf-prioritylevel-uid"]};
    if (reply.outcome != Outcome::ok)
      reply.error = describe(response, request_.permission, credentials_.cluster());
    reply.body = std::move(response.body);
    std::exchange(on_done_, nullptr)(std::move(reply));
  }

  void give_up() {
    timer_.reset();
    const auto& error = credentials_.plugin_error();
    std::exchange(on_done_,
                  nullptr)({.outcome = Outcome::unreachable,
                            .error = error.empty() ? "the credential plugin has not answered yet" : error});
  }

  ApiClient& client_;
  Credentials& credentials_;
  ApiRequest request_;
  std::function<void(ApiReply)> on_done_;
  std::optional<Timer> timer_;  // while it waits for the plugin
  CallHandle transfer_;
};

ApiClient::ApiClient(Loop& loop, Cluster cluster)
    : loop_(loop),
      http_(loop),
      secondary_(loop),
      credentials_(std::make_unique<Credentials>(loop, std::move(cluster))) {}

ApiClient::~ApiClient() = default;

const Cluster& ApiClient::cluster() const { return credentials_->cluster(); }

const Credentials& ApiClient::credentials() {
  credentials_->refresh();
  return *credentials_;
}

CallHandle ApiClient::send(ApiRequest request, std::function<void(ApiReply)> on_done) {
  auto exchange = std::make_shared<Exchange>(*this, std::move(request), std::move(on_done));
  exchange->begin();
  return exchange;
}

}  // namespace leasekeeper::kube
