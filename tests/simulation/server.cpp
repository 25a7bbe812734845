#include "simulation/server.h"

namespace leasekeeper::simulation {

LeaseReply Server::read() const { return {lease_ ? Outcome::ok : Outcome::not_found, lease_}; }

LeaseReply Server::write(const LeaseWrite& write) {
  const auto& base = write.base;
  const bool matches =
      base ? lease_ && lease_->version == base->version && lease_->uid == base->uid : !lease_;
  if (!matches) return {Outcome::conflict};
  commit({.uid = base ? base->uid : name_ + std::to_string(++created_),
          .holder = write.holder,
          .duration = write.duration,
          .term = write.term,
          .acquire_time = write.acquire_time,
          .renew_time = write.renew_time,
          .annotations = write.annotations},
         false);
  return read();
}

int Server::watch(std::uint64_t version, Watcher watcher) {
  for (const auto& change : history_) {
    if (change.record.version > version) watcher(change);
  }
  watchers_.emplace(++last_watch_, std::move(watcher));
  return last_watch_;
}

void Server::edit(const std::function<void(LeaseRecord&)>& change) {
  if (!lease_) return;
  auto record = *lease_;
  change(record);
  commit(std::move(record), false);
}

void Server::erase() {
  if (lease_) commit(*lease_, true);
}

void Server::replace(std::size_t changes_ago, bool force) {
  if (!lease_) return;
  auto copy = history_[history_.size() - 1 - std::min(changes_ago, history_.size() - 1)].record;
  copy.uid = force ? name_ + std::to_string(++created_) : lease_->uid;
  if (force) erase();
  commit(std::move(copy), false);
}

void Server::restore(std::size_t changes_lost) {
  if (history_.empty()) return;
  history_.resize(history_.size() - std::min(changes_lost, history_.size() - 1));
  const auto& [record, deleted] = history_.back();
  revision_ = record.version;
  lease_ = deleted ? Stored() : record;
  watchers_.clear();
  world_.note(name_, "restored to version " + std::to_string(revision_));
}

// The revision is the whole cluster's, so it moves on between our changes.
void Server::commit(LeaseRecord record, bool deleted) {
  record.version = revision_ += 1 + world_.below(5);
  if (World::tracing()) {
    world_.note(name_, "version " + std::to_string(record.version) + (deleted ? ", deleted: " : ": ") +
                           record.holder + " term " + std::to_string(record.term) + " for " +
                           format_duration(record.duration));
  }
  lease_ = deleted ? Stored() : record;
  history_.push_back({std::move(record), deleted});
  for (const auto& [watch, watcher] : watchers_) watcher(history_.back());
}

}  // namespace leasekeeper::simulation
