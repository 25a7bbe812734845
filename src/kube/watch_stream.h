#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/lease.h"

namespace leasekeeper::kube {

struct LeaseWatcher {
  std::function<void(LeaseRecord)> on_change;  // ADDED or MODIFIED
  std::function<void(LeaseRecord)> on_delete;  // its last state
  // Once, last. `ok`: the server ended it as agreed. `conflict`: the version is too old (410).
  std::function<void(LeaseReply)> on_end;
};

// Cuts the body of a watch into events, however it arrives.
class WatchStream {
 public:
  static constexpr std::size_t longest_event = 4 << 20;

  explicit WatchStream(LeaseWatcher watcher) : watcher_(std::move(watcher)) {}

  // Events are reported only while the owner lives. A callback may destroy it.
  void tie_to(std::weak_ptr<void> owner) { owner_ = std::move(owner); }

  bool take(std::string_view piece);  // false: no more is wanted
  void end(LeaseReply transfer);

 private:
  void report(std::string_view line);

  LeaseWatcher watcher_;
  std::weak_ptr<void> owner_;
  std::string line_;
  std::optional<LeaseReply> failure_;
};

}  // namespace leasekeeper::kube
