#include "keeper/events.h"

#include <utility>

#include "base/log.h"
#include "keeper/journal.h"

namespace leasekeeper::keeper {
namespace {

// An Event waits this long, so that it never competes with the handover that it reports.
constexpr Duration head_start = 100ms;
constexpr Duration failure_interval = 10s;

// What every standby would say of the same moment is left out.
bool is_worth_an_event(Decision::Kind kind) {
  return kind != Decision::Kind::following && kind != Decision::Kind::waiting &&
         kind != Decision::Kind::pressure_changed;
}

}  // namespace

Events::Events(Loop& loop, ApiAccess& api, const Options& options, kube::Pod pod)
    : api_(api), options_(options), pod_(std::move(pod)), timer_(loop, [this] { send(); }) {}

void Events::add(const Decision& decision) {
  if (!is_worth_an_event(decision.kind)) return;
  if (waiting_.empty()) not_before_ = std::max(not_before_, now() + head_start);
  if (waiting_.size() == most_waiting) waiting_.pop_front();
  waiting_.push_back(decision);
}

void Events::advance(bool api_is_well, const std::string& identity) {
  api_is_well_ = api_is_well;
  if (waiting_.empty()) return;
  identity_ = identity;
  send();
}

void Events::send() {
  if (waiting_.empty() || call_ || !api_is_well_) return;
  const Time allowed = std::max(not_before_, budget_spent_until_ - (burst - 1) * interval);
  if (now() < allowed) return timer_.set(allowed);
  auto* client = api_.client();
  if (client == nullptr) return;

  const Decision decision = std::move(waiting_.front());
  waiting_.pop_front();
  budget_spent_until_ = std::max(budget_spent_until_, now()) + interval;
  auto request = kube::event_request({.namespace_name = pod_.namespace_name,
                                      .pod_name = pod_.name,
                                      .pod_uid = pod_.uid,
                                      .lease_namespace = api_.namespace_name(),
                                      .lease_name = options_.lease,
                                      .identity = identity_,
                                      .reason = std::string(name(decision.kind)),
                                      .message = decision.reason,
                                      .warning = is_warning(decision.kind)});
  request.options.aside = true;
  call_ = client->send(std::move(request), [this](const kube::ApiReply& reply) { on_reply(reply); });
}

// One that fails is not sent again: it may have been stored, and the log has it.
void Events::on_reply(const kube::ApiReply& reply) {
  if (reply.outcome != Outcome::ok)
    not_before_ = now() + std::clamp<Duration>(reply.retry_after, failure_interval, 1min);
  if (reply.outcome == Outcome::denied && !std::exchange(complained_, true)) {
    log::warn("no Events are recorded: {}", reply.error);
  }
  call_.reset();
  send();
}

}  // namespace leasekeeper::keeper
