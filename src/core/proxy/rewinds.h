#pragma once

#include <map>

#include "core/api/pressure.h"

namespace leasekeeper {

// Notices that etcd was restored with no revision bump. A watch from a revision of the lost history is
// accepted and stays silent, so the controller's clients are made to list again. The proof is always a
// consistent read that gives a lower version than the same resource had before: no stale replica or second
// etcd can cause that.
class Rewinds {
 public:
  Rewinds(const Settings& settings, const Pressure& pressure) : settings_(settings), pressure_(pressure) {}

  void on_note(Time now, const WatchNote& note);
  // Each is true if it confirms a rewind that was not known.
  bool on_seen(Step& step, const CollectionSeen& seen);
  bool on_lease_read(Step& step, const LeaseName& lease, std::uint64_t before, std::uint64_t after);
  void advance(Step& step);

 private:
  bool confirm(Step& step, const std::string& what, std::uint64_t before, std::uint64_t after);

  const Settings& settings_;
  const Pressure& pressure_;
  Time confirmed_at_ = long_ago;

  // After a break, the keeper asks for the revision of a few of the collections whose watches carry on.
  Time broke_at_ = long_ago;
  Time refilled_at_ = long_ago;
  int looks_left_ = 0;
  std::map<std::string, std::uint64_t> resumed_;  // from which version
  std::pair<std::string, std::uint64_t> looked_at_;
  CallId look_ = 0;
  Time next_look_ = long_ago;
};

}  // namespace leasekeeper
