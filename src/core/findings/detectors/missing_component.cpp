// The process has won its Lease again, and lacks a watch that began and ended with its last term. If others
// led for long in between, its configuration may have changed, so that is only a suspicion.
#include "core/findings/neglect.h"

namespace leasekeeper {
namespace {

class MissingComponent final : public Neglect {
 public:
  using Neglect::Neglect;

  void on_note(Step& /*step*/, const WatchNote& note, const Collection& /*collection*/) override {
    if (note.begins()) cases_.erase(note.collection);
  }

  std::optional<Finding> advance(Step& step) override {
    if (const auto& past = seen_.campaigns.won_again) on_won_again(step.now, *past);
    if (cases_.empty() || seen_.campaigns.lost_term() != never) return std::nullopt;
    auto finding = first_case(step, [](const auto&) { return false; });
    if (finding) {
      finding->evidence = "it won its Lease again " + format_since(finding->since, step.now) +
                          " ago, and does not watch " + describe_collection(finding->subject) +
                          " as it did throughout its last term";
    }
    return finding;
  }

 private:
  void on_won_again(Time now, const Campaigns::PastTerm& past) {
    constexpr Duration longest_start = 30s;  // of a component, once the Lease is won
    const Time started_by =
        past.won_at + std::clamp<Duration>((past.renewed_at - past.won_at) / 2, 1s, longest_start);
    const bool is_proof = !past.another_led || now - past.renewed_at <= settings_.stuck_after;
    if (!is_proof) cases_.clear();
    for (const auto& [name, collection] : seen_.collections.all()) {
      const bool began_with_term =
          past.won_at <= collection.wanted_since && collection.wanted_since <= started_by;
      if (!began_with_term || !collection.calls.empty() || collection.left_at < past.renewed_at) continue;
      open(name, {stopwatch_.mark(now), seen_.collections.patience(collection),
                  is_proof ? Certainty::proof : Certainty::suspicion});
    }
  }
};

}  // namespace

DetectorPointer detect_missing_component(Observations& seen) {
  return std::make_unique<MissingComponent>(seen);
}

}  // namespace leasekeeper
