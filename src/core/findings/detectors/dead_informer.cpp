// A watch was cut, the process never asked again, and the collection has changed. An informer always asks
// again, so for one that is proof. Any other client may have stopped on purpose, or still be busy with its
// last event.
#include "core/findings/neglect.h"

namespace leasekeeper {
namespace {

using Note = WatchNote::Kind;

// A client that handles each event before it reads the next gets more time, the more it was sent.
constexpr std::uint64_t bytes_for_more_patience = 4 << 10;
constexpr std::uint64_t most_patience = 12;

class DeadInformer final : public Neglect {
 public:
  using Neglect::Neglect;

  void on_note(Step& step, const WatchNote& note, const Collection& collection) override {
    if (note.begins()) cases_.erase(note.collection);
    // A short-lived informer that is stopped on purpose during its back-off would look dead.
    if (!note.ends() || !note.is_watch || !collection.calls.empty() ||
        !seen_.collections.is_lasting(collection, note.at))
      return;
    // Another client has to have shown that it asks again, and may have meant to stop at its own timeout.
    const bool was_cut =
        note.by_informer ? note.kind == Note::ended || note.kind == Note::timed_out
                         : (note.kind == Note::ended || note.kind == Note::failed) && collection.watches >= 2;
    if (!was_cut) return;
    const auto factor =
        note.by_informer ? 1 : std::min(1 + note.bytes / bytes_for_more_patience, most_patience);
    open(note.collection,
         {stopwatch_.mark(step.now),
          std::max(seen_.collections.patience(collection), settings_.stuck_after * static_cast<int>(factor)),
          note.by_informer ? Certainty::proof : Certainty::suspicion,
          std::min(collection.blind_since, note.at)});
  }

  // What it began as the leader, it is right to do without once that term is over.
  std::optional<Finding> advance(Step& step) override {
    const auto began_after = [&](const std::string& name, Time time) {
      const auto found = seen_.collections.all().find(name);
      return found == seen_.collections.all().end() || found->second.wanted_since >= time;
    };
    if (const auto& past = seen_.campaigns.won_again)
      std::erase_if(cases_, [&](const auto& one) { return began_after(one.first, past->won_at); });
    if (cases_.empty()) return std::nullopt;

    auto finding = first_case(
        step, [&, lost = seen_.campaigns.lost_term()](const auto& name) { return began_after(name, lost); });
    if (finding) {
      finding->evidence = "it has not watched " + describe_collection(finding->subject) + " for " +
                          format_since(finding->since, step.now) + ", and they have changed";
    }
    return finding;
  }
};

}  // namespace

DetectorPointer detect_dead_informer(Observations& seen) { return std::make_unique<DeadInformer>(seen); }

}  // namespace leasekeeper
