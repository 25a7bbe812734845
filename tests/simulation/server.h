#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/step.h"
#include "simulation/world.h"

namespace leasekeeper::simulation {

using Stored = std::optional<LeaseRecord>;

// One Lease as the API server and etcd keep it.
class Server {
 public:
  struct Change {
    LeaseRecord record;
    bool deleted = false;
  };
  using Watcher = std::function<void(const Change&)>;

  Server(World& world, std::string name) : world_(world), name_(std::move(name)) {}

  const Stored& lease() const { return lease_; }
  LeaseReply read() const;
  LeaseReply write(const LeaseWrite& write);

  // The watcher first gets the changes after `version`.
  int watch(std::uint64_t version, Watcher watcher);
  void unwatch(int watch) { watchers_.erase(watch); }

  // What people do.
  void edit(const std::function<void(LeaseRecord&)>& change);
  void erase();
  // Puts back a copy from this many changes ago, as `kubectl replace` does, or with --force by re-creating
  // it.
  void replace(std::size_t changes_ago, bool force);
  void restore(std::size_t changes_lost);

 private:
  void commit(LeaseRecord record, bool deleted);

  World& world_;
  std::string name_;
  Stored lease_;
  std::uint64_t revision_ = 100;
  int created_ = 0;
  std::vector<Change> history_;
  std::map<int, Watcher> watchers_;
  int last_watch_ = 0;
};

}  // namespace leasekeeper::simulation
