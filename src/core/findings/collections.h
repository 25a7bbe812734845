#pragma once

#include <map>

#include "core/findings/context.h"

namespace leasekeeper {

// What one process does about a collection that it watches.
struct Collection {
  std::vector<std::uint64_t> calls;  // its lists and watches that are under way
  Time wanted_since = never;         // its first watch since it last closed one, or stayed away
  int watches = 0;                   // since then
  Time left_at = never;              // when its last call ended
  Time blind_since = never;          // when the last watch that brought it up to date ended
  int setbacks = 0;                  // after each, client-go waits twice as long
  Time setback_at = long_ago;
};

// Those of one process, by WatchNote::collection.
class Collections {
 public:
  static constexpr std::size_t most = 4096;  // any more pass unseen

  explicit Collections(const Context& context) : settings_(context.settings) {}

  const Collection* on_note(const WatchNote& note);  // null if the note is of no interest
  void forget_call(Time now, const std::string& name, std::uint64_t call);

  const std::map<std::string, Collection>& all() const { return all_; }
  // Whether it is watched from the start or for long, and not just for one job.
  bool is_lasting(const Collection& collection, Time now) const;
  bool is_watched_in_another_version(const std::string& name) const;
  // How long it may take to ask again.
  Duration patience(const Collection& collection) const;

 private:
  const Settings& settings_;
  std::map<std::string, Collection> all_;
  Time first_watch_at_ = never;
};

// "/api/v1/namespaces/web/pods?labelSelector=a" is "pods in web (labelSelector=a)".
std::string describe_collection(const std::string& collection);

}  // namespace leasekeeper
