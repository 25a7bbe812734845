#include "core/verdicts/stale_tokens.h"

namespace leasekeeper {
namespace {

// Each of a healthy program's clients may be refused once before it reads the file again.
constexpr int fewest_refusals = 3;
constexpr int most_counted = 1'000'000;
constexpr std::size_t most_tokens = 64;

}  // namespace

// A verdict needs a fresh 401 after --stuck-after. Old ones alone mean that the program has reloaded its
// token.
void StaleTokens::on_replies(Step& step, const OldToken& token) {
  if (token.refusals == 0) return void(tokens_.erase(token.digest));
  if (tokens_.size() >= most_tokens && !tokens_.contains(token.digest)) tokens_.erase(tokens_.begin());
  auto& refusals = tokens_.try_emplace(token.digest, Refusals{stopwatch_.mark(step.now)}).first->second;
  refusals.count = std::min(refusals.count + token.refusals, most_counted);
  if (refusals.confirmed || check_ != 0 || refusals.count < fewest_refusals ||
      !stopwatch_.has_run(step, refusals.first, settings_.stuck_after))
    return;
  checked_ = token.digest;
  check_ = step.send(Call{.target = Target::version, .timeout = 10s});
}

void StaleTokens::on_answer(const Answer& answer) {
  if (answer.id != check_) return;
  check_ = 0;
  const auto found = tokens_.find(checked_);
  if (found == tokens_.end()) return;
  found->second.confirmed = answer.reply.outcome == Outcome::ok;
  if (is_refusal(answer.reply.outcome)) tokens_.erase(found);
}

std::optional<Finding> StaleTokens::finding(Time now) const {
  for (const auto& [digest, refusals] : tokens_) {
    if (!refusals.confirmed) continue;
    return Finding{Stuck::stale_token,
                   std::to_string(refusals.count) + " of its calls in " +
                       format_since(refusals.first.time, now) +
                       " got 401, with a token that is no longer the pod's",
                   refusals.first.time};
  }
  return std::nullopt;
}

void StaleTokens::forget(Step& step) {
  step.cancel(check_);
  tokens_.clear();
}

}  // namespace leasekeeper
