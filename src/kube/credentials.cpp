#include "kube/credentials.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "kube/key_pair.h"

namespace leasekeeper::kube {
namespace {

constexpr Duration shortest_back_off = 1s;
constexpr Duration longest_back_off = 30s;

}  // namespace

Credentials::Credentials(Loop& loop, Cluster cluster)
    : loop_(loop), cluster_(std::move(cluster)), timer_(loop, [this] { fetch(); }) {}

void Credentials::refresh() {
  // After a failure, the file that is still to come may be one that was never read.
  if (cluster_.files.changed() || now() >= next_reload_) reload();
  if (!usable() && now() >= next_fetch_) fetch();
}

void Credentials::note_refusal() {
  if (cluster_.plugin) timer_.set(next_fetch_);
}

TlsFiles Credentials::tls() const {
  if (!grant_) return cluster_.tls;
  return {cluster_.tls.authority, grant_->certificate, grant_->key};
}

void Credentials::reload() {
  const Time began = now();
  try {
    auto loaded = load_cluster(cluster_.choice);
    // The controller still talks to the old server, so that is where its Lease has to be.
    if (loaded.server != cluster_.server) {
      throw std::runtime_error(
          fmt::format("{} now names {}: restart to move there", loaded.origin, loaded.server));
    }
    // The two files of a pair are replaced one after the other.
    if (!loaded.tls.key.empty() && !is_key_pair(loaded.tls.certificate, loaded.tls.key)) {
      throw std::runtime_error(
          fmt::format("the client certificate and key of {} do not match", loaded.origin));
    }
    loaded.namespace_name = cluster_.namespace_name;
    if (loaded.plugin != cluster_.plugin) timer_.set(now());
    if (!loaded.plugin) grant_.reset();
    cluster_ = std::move(loaded);
    next_reload_ = never;
    log::debug("read new credentials from {}", cluster_.origin);
  } catch (const std::runtime_error& error) {
    if (next_reload_ == never) log::warn("keeping the credentials in use: {}", error.what());
    next_reload_ = now() + (now() - began) * 100;  // A large kubeconfig must not take up the loop.
  }
}

void Credentials::fetch() {
  if (run_ || !cluster_.plugin) return;
  run_.emplace(loop_, cluster_, [this](Grant grant) { on_grant(std::move(grant)); });
}

void Credentials::on_grant(Grant grant) {
  run_.reset();
  const bool failed = !grant.error.empty();
  if (failed && grant_ && grant.error != plugin_error_)
    log::warn("keeping the credentials in use: {}", grant.error);
  plugin_error_ = grant.error;
  back_off_ = failed ? std::clamp(back_off_ * 2, shortest_back_off, longest_back_off) : 0s;
  next_fetch_ = now() + std::max(back_off_, shortest_back_off);

  if (failed) {
    timer_.set(next_fetch_);
  } else if (cluster_.plugin) {
    // An expiry in the past means a skewed clock. The server's 401 then says when it is time.
    const Duration life = grant.expiry ? *grant.expiry - std::chrono::system_clock::now() : 0s;
    timer_.set(life > 0s ? std::max(now() + std::min(life, longest_duration) / 4 * 3, next_fetch_) : never);
    grant_ = std::move(grant);
  }
  for (const auto& callback : std::exchange(waiting_, {})) callback();
}

}  // namespace leasekeeper::kube
