// The process asks again and again for a revision that the API server does not have, with no fresh list
// between, and the collection has changed. A healthy client lists after the first refusal, or the second.
#include "core/findings/neglect.h"

namespace leasekeeper {
namespace {

class GoneRevision final : public Neglect {
 public:
  using Neglect::Neglect;

  std::optional<Finding> advance(Step& step) override {
    auto finding = first_case(step, [](const auto&) { return false; });
    if (!finding) return std::nullopt;
    finding->evidence = "it has asked " + std::to_string(refused_[finding->subject].count) + " times in " +
                        format_since(finding->since, step.now) + " for a revision of " +
                        describe_collection(finding->subject) + " that is gone, and they have changed";
    return finding;
  }

 private:
  struct Refusals {
    std::size_t position = 0;
    Stopwatch::Mark first;
    std::uint64_t count = 0;
  };

  void on_any_note(Step& step, const WatchNote& note) override {
    constexpr std::uint64_t fewest_refusals = 3;
    auto found = refused_.find(note.collection);
    const bool has_moved_on =
        note.kind == WatchNote::Kind::listed || note.kind == WatchNote::Kind::opened || note.is_gone;
    if (found != refused_.end() && has_moved_on &&
        (note.position != found->second.position || note.kind == WatchNote::Kind::listed)) {
      refused_.erase(found);
      cases_.erase(note.collection);
    }
    if (!note.ends() || !note.is_gone || note.position == 0 || refused_.size() >= Collections::most) return;

    auto& refusals = refused_.try_emplace(note.collection, Refusals{note.position, stopwatch_.mark(step.now)})
                         .first->second;
    if (++refusals.count >= fewest_refusals && !cases_.contains(note.collection) &&
        stopwatch_.has_run(step, refusals.first, settings_.stuck_after))
      open(note.collection,
           {refusals.first, settings_.stuck_after, Certainty::proof, refusals.first.time, note.version});
  }

  std::map<std::string, Refusals> refused_;  // by collection
};

}  // namespace

DetectorPointer detect_gone_revision(Observations& seen) { return std::make_unique<GoneRevision>(seen); }

}  // namespace leasekeeper
