#include "keeper/relay_link.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/log.h"
#include "keeper/listen.h"
#include "kube/base64.h"
#include "kube/credentials.h"
#include "kube/url.h"
#include "relay/certificate.h"

namespace leasekeeper::keeper {
namespace {

constexpr Duration refresh_interval = 500ms;
constexpr Duration plugin_interval = 50ms;

// Some clients read their token once, and the API server accepts it for a year. At one rotation in 48
// minutes, these last longer.
constexpr std::size_t most_own_tokens = 12'000;

}  // namespace

RelayLink::RelayLink(Loop& loop, const Options& options, kube::ApiClient& api, Fd socket,
                     relay::Relay::Listener listener)
    : options_(options), api_(api), timer_(loop, [this] { refresh(); }) {
  check_credentials();
  if (!options.share.empty()) state_ = RelayState::load(options.share);
  if (state_.certificate.key.empty()) state_.certificate = relay::make_certificate(options.proxy_listen.host);
  if (options.write_kubeconfig.empty()) {
    state_.lent_token.clear();
  } else if (state_.lent_token.empty()) {
    state_.lent_token = relay::random_token();
  }

  state_.port = address_of(socket).port;
  log::info("the relay listens on {}:{}", kube::url_host(options.proxy_listen.host), state_.port);
  route_ = make_route();
  relay_.emplace(loop, std::move(socket), state_.certificate, route_, std::move(listener));
  if (!options.write_kubeconfig.empty()) write_kubeconfig();
  publish();
  timer_.set_after(plugin_interval);
}

void RelayLink::check_credentials() const {
  const auto& cluster = api_.cluster();
  if (cluster.proxy.starts_with("https://")) {
    throw std::runtime_error(
        "the relay cannot go through an https:// proxy: use an http:// or socks5:// one, or another --mode");
  }
  if (options_.write_kubeconfig.empty() && !cluster.is_service_account) {
    throw std::runtime_error(
        fmt::format("the controller cannot present the credentials of {} to the relay: give "
                    "--write-kubeconfig FILE, and that file to the controller",
                    cluster.origin));
  }
  if (!options_.write_kubeconfig.empty() && cluster.files.includes(options_.write_kubeconfig)) {
    throw std::runtime_error(fmt::format(
        "--write-kubeconfig would overwrite {}, which holds the keeper's own credentials: name another file",
        options_.write_kubeconfig));
  }
}

relay::Route RelayLink::make_route() {
  const auto& credentials = api_.credentials();
  const auto& cluster = credentials.cluster();
  relay::Route route{.server = cluster.server,
                     .proxy = cluster.proxy,
                     .tls_server_name = cluster.tls_server_name,
                     .verify_tls = cluster.verify_tls,
                     .tls = credentials.tls(),
                     .lent_token = state_.lent_token,
                     .has_credentials = credentials.usable(),
                     .token = credentials.token(),
                     .observe_only = options_.settings.observe_only};
  for (const auto& header : cluster.headers)
    (header.starts_with("Impersonate-") ? route.impersonation : route.authorization) += header + "\r\n";
  if (route.token.empty()) return route;
  route.authorization += "Authorization: Bearer " + route.token + "\r\n";

  route.own_tokens = route_.own_tokens;
  if (route.token == route_.token) return route;

  auto& hashes = state_.own_tokens;
  if (const auto hash = relay::sha256(route.token); std::ranges::find(hashes, hash) == hashes.end()) {
    if (hashes.size() >= most_own_tokens) hashes.erase(hashes.begin());
    hashes.push_back(hash);
  }
  route.own_tokens = std::make_shared<const std::set<std::string>>(hashes.begin(), hashes.end());
  return route;
}

void RelayLink::write_kubeconfig() const {
  constexpr auto text = R"(apiVersion: v1
kind: Config
current-context: leasekeeper
clusters:
- name: leasekeeper
  cluster:
    server: https://{}:{}
    certificate-authority-data: {}
users:
- name: leasekeeper
  user:
    token: "{}"
contexts:
- name: leasekeeper
  context:
    cluster: leasekeeper
    user: leasekeeper
    namespace: {}
)";
  replace_file(options_.write_kubeconfig,
               fmt::format(text, kube::url_host(options_.proxy_listen.host), state_.port,
                           kube::encode_base64(state_.certificate.authority), state_.lent_token,
                           json_quote(api_.cluster().namespace_name)),
               0600);
}

void RelayLink::publish() {
  if (options_.share.empty()) return;
  if (!saved_) state_.save(options_.share);
  saved_ = true;
  if (options_.write_kubeconfig.empty())
    service_account_.update(api_.cluster(), state_.certificate.authority);
}

// A full volume must not end the keeper, so what could not be written is tried again.
void RelayLink::refresh() {
  if (auto route = make_route(); route != route_) {
    route_ = std::move(route);
    relay_->set_route(route_);
    saved_ = false;
  }
  try {
    publish();
    failing_ = false;
  } catch (const std::system_error& error) {
    if (!std::exchange(failing_, true)) log::warn("{}", error.what());
  }
  timer_.set_after(route_.has_credentials ? refresh_interval : plugin_interval);
}

}  // namespace leasekeeper::keeper
