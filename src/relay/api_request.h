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
  bool may_be_cached = false;  // as in LeaseRequest
  bool forced = false;         // of a server-side apply

  // Of a list or watch
  std::uint64_t version = 0;  // these two as in WatchNote
  std::size_t position = 0;
  bool continues = false;
  bool lists_first = false;  // a watch that begins with every object
  bool wants_exact_version = false;

  // Set for a list or watch of more than one object, and for discovery: its path, with any selectors.
  std::string collection;
  bool is_discovery = false;
  Duration watch_timeout{};  // zero: none
  bool by_informer = false;  // a watch as client-go's reflector asks for it

  bool is_watch() const { return verb == "watch"; }
  bool lists_or_watches() const { return verb == "list" || is_watch(); }
};

ApiRequest classify(std::string_view method, std::string_view target, bool upgrade, bool over_http2 = false);

// With an empty value the parameter is left out.
std::string with_parameter(std::string_view target, std::string_view name, std::string_view value);

}  // namespace leasekeeper::relay
