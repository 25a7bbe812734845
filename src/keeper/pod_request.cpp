#include "keeper/pod_request.h"

#include <utility>

#include "base/log.h"

namespace leasekeeper::keeper {

PodRequest::PodRequest(Loop& loop, ApiAccess& api, std::string flag, Duration retry_period)
    : api_(api), flag_(std::move(flag)), retry_period_(retry_period), timer_(loop, [this] { send(); }) {}

void PodRequest::ask(kube::ApiRequest request) {
  request.options.secondary = true;
  wanted_ = std::move(request);
  superseded_ = true;
  send();
}

void PodRequest::send() {
  if (!wanted_ || call_) return;
  auto* client = api_.client();
  if (client == nullptr) return timer_.set_after(retry_period_);

  superseded_ = false;
  call_ = client->send(*wanted_, [this](const kube::ApiReply& reply) {
    // A PodDisruptionBudget refuses an eviction with 429.
    const bool refused = reply.status >= 400 && reply.status < 500;
    if (refused && !std::exchange(complained_, true))
      log::warn("{} has no effect for now: {}", flag_, reply.error);
    if (reply.outcome == Outcome::ok && !superseded_) wanted_.reset();

    const Duration delay =
        std::max(retry_period_ * (refused ? 10 : 1), std::min<Duration>(reply.retry_after, 1min));
    timer_.set_after(superseded_ ? 0s : delay);
    call_.reset();
  });
}

}  // namespace leasekeeper::keeper
