#include "core/findings/neglect.h"

#include <utility>

namespace leasekeeper {

void Neglect::open(const std::string& collection, const Case& facts) {
  if (cases_.size() < Collections::most) cases_.insert_or_assign(collection, facts);
}

void Neglect::on(Step& step, const Event& event) {
  const auto* seen = std::get_if<CollectionSeen>(&event);
  if (seen == nullptr || seen->id != look_) return;
  look_ = 0;
  const auto found = cases_.find(looked_at_);
  if (found == cases_.end()) return;
  // As when a CRD or a permission was taken away, or the process has moved on to the CRD's next version.
  if (seen->outcome == Outcome::not_found || is_refusal(seen->outcome) ||
      seen_.collections.is_watched_in_another_version(looked_at_))
    return void(cases_.erase(found));
  if (seen->outcome != Outcome::ok) return;

  auto& facts = found->second;
  facts.exists = facts.looked_when_due;
  // An object's times are in whole seconds. A deletion leaves none, and shows in the digest.
  facts.changed |= step.calendar.parse(seen->last_change).value_or(long_ago) + 1s > facts.blind_since;
  facts.changed |= facts.blind_after != 0 && seen->newest_object > facts.blind_after;
  facts.changed |= std::exchange(facts.digest, seen->digest).value_or(seen->digest) != seen->digest;
}

std::optional<Finding> Neglect::first_case(Step& step,
                                           const std::function<bool(const std::string&)>& is_excused) {
  const Duration interval = std::clamp<Duration>(settings_.stuck_after / 4, 1s, 1min);
  std::optional<Finding> first;
  for (auto& [name, facts] : cases_) {
    if (is_excused(name)) continue;
    const bool is_due = stopwatch_.has_run(step, facts.mark, facts.patience);
    if (!is_due) facts.exists = facts.looked_when_due = false;
    if (look_ == 0 && (is_due != facts.looked_when_due || stopwatch_.has_run(step, facts.looked, interval))) {
      facts.looked = stopwatch_.mark(step.now);
      facts.looked_when_due = is_due;
      look_ = step.send(Look{.collection = looked_at_ = name});
    }
    const bool holds = facts.exists && (facts.changed || facts.blind_since == never);
    if (holds && (!first || facts.certainty < first->certainty))
      first = {.certainty = facts.certainty, .subject = name, .since = facts.mark.time};
  }
  return first;
}

}  // namespace leasekeeper
