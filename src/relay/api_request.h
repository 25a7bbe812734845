#pragma once

#include <string>
#include <string_view>

#include "core/clock.h"

namespace leasekeeper::relay {

// What a request's first line asks of the API server, as far as the relay cares.
struct ApiRequest {
  std::string_view verb = "other";  // Kubernetes' own, from a fixed set, so that it can be a metric's label
  bool writes = false;
  bool long_running = false;  // a watch, a log that is followed, or whatever is proxied further
  bool eviction = false;      // whose 429 means a disruption budget, not load
  Duration timeout{};         // zero: none

  // Set for a get, create, update, patch or delete of one Lease. A create names it in its body.
  std::string lease_namespace;
  std::string lease_name;
  bool forced = false;  // of a server-side apply

  // Set for a list or watch of more than one object: its path, with any selectors.
  std::string collection;
  Duration watch_timeout{};  // zero: none
  bool by_informer = false;  // a watch as client-go's reflector asks for it

  bool is_watch() const { return verb == "watch"; }
};

ApiRequest classify(std::string_view method, std::string_view target, bool upgrade, bool over_http2 = false);

}  // namespace leasekeeper::relay
