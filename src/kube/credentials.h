#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/loop.h"
#include "kube/cluster.h"
#include "kube/exec_plugin.h"

namespace leasekeeper::kube {

// Keeps a cluster's credentials current: reads its files again when they change, and runs its plugin ahead of
// each expiry. The last good credentials stay in use until better ones have arrived.
class Credentials {
 public:
  Credentials(Loop& loop, Cluster cluster);

  const Cluster& cluster() const { return cluster_; }

  // Picks up what has changed on disk, and starts the plugin if it has given nothing yet.
  void refresh();
  void note_refusal();  // the API server answered 401

  // False until the plugin, if there is one, has given something.
  bool usable() const { return !cluster_.plugin || grant_; }
  bool fetching() const { return run_.has_value(); }
  const std::string& plugin_error() const { return plugin_error_; }
  void after_fetch(std::function<void()> callback) { waiting_.push_back(std::move(callback)); }

  const std::string& token() const { return grant_ ? grant_->token : cluster_.token; }
  TlsFiles tls() const;

 private:
  void reload();
  void fetch();
  void on_grant(Grant grant);

  Loop& loop_;
  Cluster cluster_;
  Time next_reload_ = never;  // set while reloading fails
  std::optional<Grant> grant_;
  std::string plugin_error_;
  Duration back_off_{};
  Time next_fetch_ = long_ago;  // the earliest
  std::optional<PluginRun> run_;
  std::vector<std::function<void()>> waiting_;
  Timer timer_;
};

}  // namespace leasekeeper::kube
