#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/proxy.h"
#include "support/site.h"

namespace leasekeeper::support {

using Proxies = std::vector<Proxy*>;

// Something that happens between all of a site's candidates and the API server.
struct Fault {
  std::string name;  // at full length
  bool client_go_survives = false;
  int pauses_allowed = 0;
  Duration length{};  // at full length; for a fault of one instant, the time it needs to show
  std::function<void(const Site&, const Proxies&)> begin;

  // Begins it, waits out its length, calls `before_healing`, and heals. Times are for the default timings,
  // and shrink in step with the site's renew deadline.
  void inflict(const Site& site, const Proxies& proxies,
               const std::function<void()>& before_healing = {}) const;
};

// The seven that leasekeeper must come through with no restart and no change of leader.
const std::vector<Fault>& api_faults();

// Lets the holder's next write commit, and silences its connection before the reply.
void swallow_reply_to_write(const Site& site, const Proxies& proxies);

}  // namespace leasekeeper::support
