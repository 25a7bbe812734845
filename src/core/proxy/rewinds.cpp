#include "core/proxy/rewinds.h"

#include "core/findings/collections.h"

namespace leasekeeper {
namespace {

constexpr int looks_for_a_break = 3;
constexpr Duration shortest_between_breaks = 5s;
constexpr Duration longest_absence = 2min;  // of a client, before it watches again
constexpr Duration one_restore = 30s;       // may show in several ways for so long

}  // namespace

void Rewinds::on_note(Time now, const WatchNote& note) {
  using Kind = WatchNote::Kind;
  // A watch that had to wait for its reply was held through an outage.
  const bool is_break =
      note.is_watch && !note.is_gone &&
      (note.kind == Kind::ended || (note.kind == Kind::failed && note.status != 403 && note.status != 404) ||
       (note.kind == Kind::opened && note.waited >= 1s));
  if (is_break) broke_at_ = now;
  // A client whose watch has failed lists from its last version instead, and is told that this is yet to
  // come.
  const bool is_ahead = note.is_gone && note.status == 504;
  if (note.kind == Kind::listed || note.is_gone) resumed_.erase(note.collection);
  if ((note.kind != Kind::opened && !is_ahead) || note.version == 0) return;

  const auto& outage = pressure_.last_outage();
  const Time broke_at = std::max(broke_at_, outage ? outage->ended : long_ago);
  if (broke_at > refilled_at_ && now >= refilled_at_ + shortest_between_breaks) {
    refilled_at_ = now;
    looks_left_ = looks_for_a_break;
  }
  if (looks_left_ > 0 && now < refilled_at_ + longest_absence && resumed_.size() < Collections::most)
    resumed_[note.collection] = note.version;
}

// The highest version is the last that a new history overtakes.
void Rewinds::advance(Step& step) {
  if (looks_left_ == 0) resumed_.clear();
  if (look_ != 0 || resumed_.empty() || !step.due_or_wake(next_look_)) return;
  const auto highest = std::ranges::max_element(resumed_, {}, [](const auto& one) { return one.second; });
  looked_at_ = *highest;
  resumed_.erase(highest);
  --looks_left_;
  look_ = step.send(Look{.collection = looked_at_.first, .what = Look::For::revision});
}

bool Rewinds::on_seen(Step& step, const CollectionSeen& seen) {
  if (seen.id != look_) return false;
  look_ = 0;
  if (seen.outcome != Outcome::ok) {
    resumed_.insert(looked_at_);
    next_look_ = step.now + 2s;
  }
  return seen.version != 0 &&
         confirm(step, describe_collection(looked_at_.first), looked_at_.second, seen.version);
}

bool Rewinds::on_lease_read(Step& step, const LeaseName& lease, std::uint64_t before, std::uint64_t after) {
  return after != 0 && after < before && confirm(step, "the Lease " + lease.text(), before, after);
}

bool Rewinds::confirm(Step& step, const std::string& what, std::uint64_t before, std::uint64_t after) {
  const auto& outage = pressure_.last_outage();
  const bool is_known = step.now < confirmed_at_ + one_restore && !(outage && outage->began > confirmed_at_);
  if (after >= before || is_known) return false;
  confirmed_at_ = step.now;
  looks_left_ = 0;
  const auto evidence = "etcd has gone back in time: " + what + " had the resourceVersion " +
                        std::to_string(before) + ", and a consistent read gives " + std::to_string(after);
  if (settings_.observe_only) {
    step.decide(Decision::Kind::observed,
                "would have made the controller list everything again, since " + evidence);
  } else {
    step.decide(Decision::Kind::relisting, evidence + "; the controller is made to list everything again",
                "restore");
    step.actions.emplace_back(Relist{});
  }
  return true;
}

}  // namespace leasekeeper
