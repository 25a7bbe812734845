// Events wait, and the process takes none. That watch is ended, which is the whole cure for one that was
// leaked or whose client is busy. But an informer never waits for its handlers, so one that opens no other is
// dead.
#include <utility>

#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

class UnreadWatch final : public Detector {
 public:
  using Detector::Detector;

  void on_note(Step& step, const WatchNote& note, const Collection& /*collection*/) override {
    if (note.begins()) ended_.erase(note.collection);
    unread_.erase(note.call);
    if (note.kind == WatchNote::Kind::unread)
      unread_[note.call] = {note.collection, stopwatch_.mark(step.now), note.by_informer};
  }

  std::optional<Finding> advance(Step& step) override {
    std::optional<Finding> first;
    std::erase_if(unread_, [&](const auto& one) {
      const auto& [collection, mark, by_informer] = one.second;
      if (!stopwatch_.has_run(step, mark, settings_.stuck_after)) return false;
      first = {.certainty = by_informer ? Certainty::proof : Certainty::suspicion,
               .subject = collection,
               .since = mark.time,
               .evidence = "events of " + describe_collection(collection) + " have waited for " +
                           format_since(mark.time, step.now) + ", and it has taken none"};
      if (!settings_.observe_only) end_watch(step, one.first, *std::exchange(first, std::nullopt));
      return !settings_.observe_only;
    });

    for (const auto& [collection, watch] : ended_) {
      // What it began as the leader, it is right to do without as a standby.
      if (watch.wanted_since >= seen_.campaigns.lost_term() ||
          !stopwatch_.has_run(step, watch.mark, watch.patience))
        continue;
      return Finding{.subject = collection,
                     .since = watch.unread_since,
                     .evidence = "it has taken no event of " + describe_collection(collection) + " for " +
                                 format_since(watch.unread_since, step.now) +
                                 ", and did not watch again when that watch was ended"};
    }
    return first;
  }

 private:
  struct Unread {
    std::string collection;
    Stopwatch::Mark mark;
    bool by_informer = false;
  };

  struct Ended {
    Stopwatch::Mark mark;
    Duration patience{};
    Time unread_since;
    Time wanted_since;
  };

  void end_watch(Step& step, std::uint64_t call, const Finding& finding) {
    constexpr Duration longest_time_to_reopen = 30s;
    step.decide(Decision::Kind::watch_ended,
                finding.evidence + "; that watch is ended, so that it can open another");
    step.actions.emplace_back(EndWatch{call});
    seen_.collections.forget_call(step.now, finding.subject, call);
    const auto& collection = seen_.collections.all().at(finding.subject);
    if (finding.certainty != Certainty::proof || !collection.calls.empty()) return;
    ended_[finding.subject] = {stopwatch_.mark(step.now),
                               std::min(seen_.collections.patience(collection), longest_time_to_reopen),
                               finding.since, collection.wanted_since};
  }

  std::map<std::uint64_t, Unread> unread_;  // by call
  std::map<std::string, Ended> ended_;      // by collection
};

}  // namespace

DetectorPointer detect_unread_watch(Observations& seen) { return std::make_unique<UnreadWatch>(seen); }

}  // namespace leasekeeper
