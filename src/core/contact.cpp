#include "core/contact.h"

namespace leasekeeper {
namespace {

// Past this many calls one is dropped, but not the two oldest: they are the ones that outlast a slow server.
constexpr std::size_t most_pending = 8;
constexpr std::size_t oldest_kept = 2;

constexpr Duration longest_retry_after = 1min;
constexpr Duration complaint_interval = 1min;

}  // namespace

void Contact::send(Step& step, std::optional<LeaseWrite> write) {
  if (pending_.size() == most_pending) {
    step.cancel(pending_[oldest_kept].id);
    pending_.erase(pending_.begin() + oldest_kept);
  }
  Pending call{.sent = step.now, .late = step.now + patience()};
  if (write) call.write_base = write->base ? write->base->version : 0;

  // A 429 or a 403 came over a connection that works. A watch event may have come over another.
  const bool suspect_connection = step.now >= unanswered_since_;
  unanswered_since_ = std::min(unanswered_since_, call.late);
  call.id = step.send(Call{.target = Target::lease,
                           .write = std::move(write),
                           .timeout = 2 * timings_.lease_duration,
                           .fresh_connection = suspect_connection});
  pending_.push_back(call);
  silent_since_ = std::min(silent_since_, step.now);
}

std::optional<Contact::Pending> Contact::finish(Step& step, const Answer& answer) {
  const auto found = std::find_if(pending_.begin(), pending_.end(),
                                  [&](const Pending& call) { return call.id == answer.id; });
  if (found == pending_.end()) return std::nullopt;
  const Pending call = *found;
  pending_.erase(found);

  const auto& reply = answer.reply;
  const auto retry_after = std::min(reply.retry_after, longest_retry_after);
  retry_after_ = std::max(retry_after_, step.now + retry_after);
  if (reply.outcome != Outcome::unreachable && reply.outcome != Outcome::failed) {
    unanswered_since_ = never;
  } else if (unanswered_since_ != never) {
    unanswered_since_ = step.now;
  }
  if (call.write_base && reply.outcome == Outcome::failed) write_failed_at_ = step.now;
  switch (reply.outcome) {
    case Outcome::ok:
    case Outcome::conflict:
    case Outcome::not_found:
      on_news(step.now);
      measure(step.now, step.now - call.sent);
      if (reply.outcome == Outcome::not_found && call.write_base == 0U) complain(step, call, reply);
      break;
    case Outcome::throttled: measure(step.now, step.now - call.sent + retry_after); [[fallthrough]];
    case Outcome::denied: silent_since_ = never; [[fallthrough]];
    case Outcome::unreachable:
    case Outcome::failed:
      // A call that was raced and then timed out says nothing about the line that the winner found.
      if (last_news_ >= call.late) return call;
      failed_ = true;
      complain(step, call, reply);
      break;
  }
  if (call.id > newest_finished_ || reply.outcome != Outcome::failed) last_outcome_ = reply.outcome;
  newest_finished_ = std::max(newest_finished_, call.id);
  return call;
}

void Contact::on_news(Time now) {
  if (in_gap(now)) gap_ended_ = now;
  last_news_ = now;
  failed_ = false;
  silent_since_ = never;
}

void Contact::cancel_all(Step& step) {
  for (auto& call : pending_) step.cancel(call.id);
  pending_.clear();
}

bool Contact::in_doubt(Time now) const {
  return failed_ || std::any_of(pending_.begin(), pending_.end(), [&](const Pending& call) {
           return last_news_ < call.late && call.late <= now;
         });
}

bool Contact::writing() const {
  return std::any_of(pending_.begin(), pending_.end(), [](const Pending& call) { return call.write_base; });
}

Duration Contact::patience() const {
  const auto least = std::min(timings_.retry_period, timings_.slack() / 3);
  return std::clamp(latency_ * 3 / 2, least, timings_.renew_deadline / 2);
}

void Contact::measure(Time now, Duration latency) {
  if (latency < latency_ && now - latency_measured_ < timings_.lease_duration) return;
  latency_ = latency;
  latency_measured_ = now;
}

void Contact::complain(Step& step, const Pending& call, const LeaseReply& reply) {
  std::string_view verb;
  if (reply.outcome == Outcome::denied)
    verb = !call.write_base ? "get" : call.write_base == 0U ? "create" : "update";
  auto& last = complained_.try_emplace({reply.outcome, verb}, long_ago).first->second;
  if (step.now - last < complaint_interval) return;
  last = step.now;
  step.decide(reply.outcome == Outcome::denied ? Decision::Kind::misconfigured : Decision::Kind::waiting,
              "a call on the Lease failed and will be tried again: " + reply.error);
}

}  // namespace leasekeeper
