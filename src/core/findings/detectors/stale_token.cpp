// The process goes on presenting a token that the pod no longer has, and that the API server refuses. One
// that reads the file again after a 401 is left alone, and so is a 401 that the keeper gets too.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

// Each of a healthy program's clients may be refused once before it reads the file again.
constexpr int fewest_refusals = 3;
constexpr int most_counted = 1'000'000;
constexpr std::size_t most_tokens = 64;

class StaleToken final : public Detector {
 public:
  using Detector::Detector;

  void on(Step& step, const Event& event) override {
    if (const auto* notes = std::get_if<RelayNotes>(&event)) {
      for (const auto& token : notes->tokens) on_replies(step, token);
    }
    const auto* answer = std::get_if<Answer>(&event);
    if (answer == nullptr || answer->id != check_) return;
    check_ = 0;
    const auto found = tokens_.find(checked_);
    if (found == tokens_.end()) return;
    found->second.confirmed = answer->reply.outcome == Outcome::ok;
    if (is_refusal(answer->reply.outcome)) tokens_.erase(found);
  }

  std::optional<Finding> advance(Step& step) override {
    for (const auto& [digest, refusals] : tokens_) {
      if (!refusals.confirmed) continue;
      return Finding{.since = refusals.first.time,
                     .evidence = std::to_string(refusals.count) + " of its calls in " +
                                 format_since(refusals.first.time, step.now) +
                                 " got 401, with a token that is no longer the pod's"};
    }
    return std::nullopt;
  }

 private:
  struct Refusals {
    Stopwatch::Mark first;
    int count = 0;
    bool confirmed = false;  // The keeper's own token was accepted afterwards.
  };

  // It takes a fresh 401 after --stuck-after. Old ones alone mean that the program has reloaded its token.
  void on_replies(Step& step, const OldToken& token) {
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

  std::map<std::size_t, Refusals> tokens_;
  CallId check_ = 0;
  std::size_t checked_ = 0;
};

}  // namespace

DetectorPointer detect_stale_token(Observations& seen) { return std::make_unique<StaleToken>(seen); }

}  // namespace leasekeeper
