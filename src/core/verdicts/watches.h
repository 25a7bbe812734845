#pragma once

#include <map>

#include "core/settings.h"
#include "core/step.h"
#include "core/verdicts/finding.h"
#include "core/verdicts/stopwatch.h"

namespace leasekeeper {

// What one process does about each collection that it watches: whether an informer has died, a watch is not
// read, or a component has not come back after a lost election.
class Watches {
 public:
  static constexpr std::size_t most_collections = 4096;  // any more pass unseen

  Watches(const Settings& settings, const Stopwatch& stopwatch)
      : settings_(settings), stopwatch_(stopwatch) {}

  void on_note(Time now, const WatchNote& note);
  void on_seen(Step& step, const CollectionSeen& seen);
  // It leads again, after a term in which it won the Lease and last renewed it at these times.
  void on_won_again(Time now, Time won_at, Time renewed_at);
  void forget(Step& step);

  // `lost_term`: when it won a Lease that it has since lost; otherwise `never`.
  std::optional<Finding> advance(Step& step, Time lost_term);

 private:
  struct OpenCall {
    std::uint64_t number = 0;
    std::optional<Stopwatch::Mark> unread;
  };

  // The process has no call under way on a collection, and should have.
  struct Silence {
    Stuck verdict;
    Stopwatch::Mark mark;
    Duration patience{};
    Stopwatch::Mark looked = mark;  // when the keeper last asked for the collection itself
    bool looked_when_due = false;
    bool exists = false;  // by a look that was sent once the patience had run out
    bool changed = false;
    std::optional<std::size_t> digest;
  };

  struct Collection {
    std::vector<OpenCall> calls;
    Time wanted_since = never;  // its first watch since it last closed one, or stayed away
    int watches = 0;            // since then
    Time left_at = never;       // when its last call ended
    Time blind_since = never;   // when the last watch that brought it up to date ended
    int setbacks = 0;           // after each, client-go waits twice as long
    Time setback_at = long_ago;
    std::optional<Silence> silence;
  };

  Collection* find_or_add(const WatchNote& note);
  void on_over(Time now, Collection& collection, const WatchNote& note) const;
  Duration patience(const Collection& collection) const;
  std::optional<Finding> judge_unread(Step& step, const std::string& name, Collection& collection) const;
  std::optional<Finding> judge_silence(Step& step, const std::string& name, Collection& collection);

  const Settings& settings_;
  const Stopwatch& stopwatch_;
  std::map<std::string, Collection> collections_;
  Time first_watch_at_ = never;
  CallId look_ = 0;  // one at a time
  std::string looked_at_;
};

}  // namespace leasekeeper
