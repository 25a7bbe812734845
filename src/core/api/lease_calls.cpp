#include "core/api/lease_calls.h"

#include <utility>

namespace leasekeeper {
namespace {

// Past this many calls one is dropped, but not the two oldest: they are the ones that outlast a slow server.
constexpr std::size_t most_pending = 8;
constexpr std::size_t oldest_kept = 2;

constexpr Duration longest_retry_after = 1min;
constexpr Duration report_interval = 1min;

}  // namespace

void LeaseCalls::send(Step& step, std::optional<LeaseWrite> write) {
  if (pending_.size() >= most_pending) {
    const auto dropped = pending_.begin() + oldest_kept;
    step.cancel(dropped->id);
    pending_.erase(dropped);
  }
  Pending call{.sent = step.now, .late = step.now + hedge_delay()};
  if (write) call.write_base = write->base ? write->base->version : 0;

  // A 429 or a 403 came over a connection that works. A watch event may have come over another.
  const bool fresh_connection = step.now >= unanswered_since_;
  unanswered_since_ = std::min(unanswered_since_, call.late);
  call.id = step.send(Call{.target = target_,
                           .write = std::move(write),
                           .timeout = 2 * timings_.lease_duration,
                           .fresh_connection = fresh_connection,
                           .lease = lease_});
  last_sent_ = step.now;
  pending_.push_back(call);
  silent_since_ = std::min(silent_since_, step.now);
}

std::optional<LeaseCalls::Pending> LeaseCalls::finish(Step& step, const Answer& answer) {
  const auto found = std::find_if(pending_.begin(), pending_.end(),
                                  [&](const Pending& call) { return call.id == answer.id; });
  if (found == pending_.end()) return std::nullopt;
  const Pending call = *found;
  pending_.erase(found);

  const auto& reply = answer.reply;
  if (!reply.priority_level.empty()) priority_level_ = reply.priority_level;
  if (reply.outcome == Outcome::throttled) throttled_at_ = step.now;
  const auto retry_after = std::min(reply.retry_after, longest_retry_after);
  retry_after_ = std::max(retry_after_, step.now + retry_after);
  if (!is_silence(reply.outcome)) {
    unanswered_since_ = never;
  } else if (unanswered_since_ != never) {
    unanswered_since_ = step.now;
  }
  if (call.write_base && (reply.outcome == Outcome::failed || reply.outcome == Outcome::rejected)) {
    write_failed_at_ = step.now;
  }
  if (call.write_base && reply.outcome == Outcome::ok) forget_failed_write();
  if (reply.outcome == Outcome::ok && oldest_unanswered() < call.sent)
    overtaken_ = std::prev(std::ranges::lower_bound(pending_, call.sent, {}, &Pending::sent))->sent;
  if (is_refusal(reply.outcome)) last_answer_ = step.now;
  switch (reply.outcome) {
    case Outcome::ok:
    case Outcome::conflict:
    case Outcome::not_found:
      on_success(step.now);
      measure(call.sent, step.now);
      if (reply.outcome == Outcome::not_found && call.write_base == 0U) report_failure(step, call, reply);
      break;
    case Outcome::throttled: measure(call.sent, step.now, retry_after); [[fallthrough]];
    case Outcome::rejected:
    case Outcome::denied: silent_since_ = never; [[fallthrough]];
    case Outcome::unreachable:
    case Outcome::failed:
      // A call that times out after its hedged request has succeeded says nothing new.
      if (last_success_ >= call.late) return call;
      failure_ = reply;
      if (call.write_base && (is_refusal(reply.outcome) || reply.outcome == Outcome::failed))
        failed_write_ = reply;
      report_failure(step, call, reply);
      break;
  }
  if (call.id > newest_finished_ || reply.outcome != Outcome::failed) last_outcome_ = reply.outcome;
  newest_finished_ = std::max(newest_finished_, call.id);
  return call;
}

void LeaseCalls::on_success(Time now) {
  if (cut_off(now)) reconnected_at_ = now;
  last_success_ = last_answer_ = now;
  failure_.reset();
  silent_since_ = never;
}

void LeaseCalls::cancel_all(Step& step) {
  for (auto& call : pending_) step.cancel(call.id);
  pending_.clear();
}

bool LeaseCalls::failing(Time now) const { return failure_ || late_since(last_success_, now); }

bool LeaseCalls::unanswered(Time now) const {
  return (failure_ && !is_refusal(failure_->outcome)) || late_since(last_answer_, now);
}

bool LeaseCalls::late_since(Time heard, Time now) const {
  return std::any_of(pending_.begin(), pending_.end(),
                     [&](const Pending& call) { return heard < call.late && call.late <= now; });
}

void LeaseCalls::wake_when_late(Wakeup& step) const {
  for (const auto& call : pending_) step.wake_at(call.late);
}

std::optional<std::string> LeaseCalls::refusal() const {
  for (const auto* failure : {&failure_, &failed_write_}) {
    if (*failure && is_refusal((*failure)->outcome)) return (*failure)->error;
  }
  return std::nullopt;
}

bool LeaseCalls::writing() const {
  return std::any_of(pending_.begin(), pending_.end(), [](const Pending& call) { return call.write_base; });
}

bool LeaseCalls::writing_over(std::uint64_t version) const {
  return std::any_of(pending_.begin(), pending_.end(),
                     [&](const Pending& call) { return call.write_base == version; });
}

Time LeaseCalls::spare_stalled_server_until() const {
  const bool hangs = pending_.size() >= 2 && pending_.back().sent == last_sent_ &&
                     pending_[pending_.size() - 2].sent >= silent_since_ &&
                     last_sent_ >= silent_since_ + timings_.slack() / 2;
  return hangs ? last_sent_ + std::min<Duration>(4 * timings_.retry_period, 8s) : long_ago;
}

Duration LeaseCalls::hedge_delay() const {
  const auto least = std::min(timings_.retry_period, timings_.slack() / 3);
  return std::clamp(latency() * 3 / 2, least, timings_.renew_deadline / 2);
}

void LeaseCalls::RecentWorst::add(Time now, Duration sample, Duration memory) {
  if (sample >= value || now - measured >= memory) *this = {sample, now};
}

void LeaseCalls::measure(Time sent, Time now, Duration retry_after) {
  const Duration latency = now - sent + retry_after;
  worst_.add(now, latency, timings_.lease_duration);
  if (sent < last_answered_) return;
  lasting_.add(now, std::min(latency, std::exchange(last_latency_, latency)), timings_.lease_duration);
  last_answered_ = now;
}

void LeaseCalls::report_failure(Step& step, const Pending& call, const LeaseReply& reply) {
  if (target_ != Target::lease) return;
  std::string_view verb;
  if (reply.outcome == Outcome::denied)
    verb = !call.write_base ? "get" : call.write_base == 0U ? "create" : "update";
  auto& last = reported_.try_emplace({reply.outcome, verb}, long_ago).first->second;
  if (step.now - last < report_interval) return;
  last = step.now;
  step.decide(is_refusal(reply.outcome) ? Decision::Kind::misconfigured : Decision::Kind::waiting,
              "a call on the Lease failed and will be tried again: " + reply.error);
}

}  // namespace leasekeeper
