#include "keeper/events.h"

#include <utility>

#include "base/log.h"

namespace leasekeeper::keeper {
namespace {

// An Event waits this long, so that it never competes with the handover that it reports.
constexpr Duration head_start = 100ms;
constexpr Duration failure_interval = 10s;
constexpr Duration finish_patience = 2s;

// What every standby would say of the same moment is left out.
bool is_worth_an_event(Decision::Kind kind) {
  return kind != Decision::Kind::following && kind != Decision::Kind::waiting &&
         kind != Decision::Kind::pressure_changed;
}

}  // namespace

Events::Events(Loop& loop, ApiAccess& api, kube::Pod pod)
    : api_(api),
      pod_(std::move(pod)),
      timer_(loop, [this] { send(); }),
      finish_timer_(loop, [this] { on_finished_(); }) {}

void Events::add(const Decision& decision) {
  // Outside a pod an Event is about the Lease, so there has to be one.
  if (!is_worth_an_event(decision.kind) || (pod_.name.empty() && api_.lease().name.empty())) return;
  if (waiting_.empty()) not_before_ = std::max(not_before_, now() + head_start);
  if (waiting_.size() == most_waiting) waiting_.pop_front();
  waiting_.push_back({std::chrono::system_clock::now(), decision});
}

void Events::advance(bool api_is_well, const std::string& identity) {
  api_is_well_ = api_is_well;
  if (waiting_.empty() && !on_finished_) return;
  identity_ = identity;
  send();
}

void Events::finish(std::function<void()> on_finished) {
  if (std::exchange(on_finished_, std::move(on_finished))) return;
  finish_timer_.set_after(finish_patience);
  send();
}

void Events::send() {
  if (on_finished_) {
    budget_.refill();
    const bool nothing_to_wait_for = !api_is_well_ || not_before_ > now() + finish_patience;
    if (nothing_to_wait_for || (waiting_.empty() && !call_)) return on_finished_();
  }
  if (waiting_.empty() || call_ || !api_is_well_) return;
  const Time allowed = std::max(not_before_, budget_.next_token());
  if (now() < allowed) return timer_.set(allowed);
  auto* client = api_.client();
  if (client == nullptr) return;

  const auto entry = std::move(waiting_.front());
  const auto& [time, decision] = entry;
  waiting_.pop_front();
  budget_.take(now());
  const auto& lease = decision.lease.name.empty() ? api_.lease() : decision.lease;
  auto request = kube::event_request({.namespace_name = pod_.namespace_name,
                                      .pod_name = pod_.name,
                                      .pod_uid = pod_.uid,
                                      .lease_namespace = lease.namespace_name,
                                      .lease_name = lease.name,
                                      .identity = identity_,
                                      .reason = std::string(name(decision.kind)),
                                      .message = decision.reason,
                                      .warning = is_warning(decision.kind),
                                      .annotations = decision.facts,
                                      .time = time});
  request.options.secondary = true;
  call_ = client->send(std::move(request),
                       [this, entry](const kube::ApiReply& reply) { on_reply(reply, entry); });
}

// Only one that was throttled is sent again. Any other may have been stored, and the log has it.
void Events::on_reply(const kube::ApiReply& reply, const Journal::Entry& entry) {
  if (reply.outcome == Outcome::throttled && waiting_.size() < most_waiting) waiting_.push_front(entry);
  if (reply.outcome != Outcome::ok)
    not_before_ = now() + std::clamp<Duration>(reply.retry_after, failure_interval, 1min);
  if (is_refusal(reply.outcome) && !std::exchange(complained_, true)) {
    log::warn("no Events are recorded: {}", reply.error);
  }
  call_.reset();
  send();
}

}  // namespace leasekeeper::keeper
