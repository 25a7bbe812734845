#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/events.h"
#include "relay/api_request.h"

namespace leasekeeper::relay {

inline constexpr std::size_t largest_lease = 256 << 10;

struct LeaseBody {
  std::string name;                          // from the path, or else from the body
  std::optional<LeaseRequest::Write> write;  // none: it is not understood
  std::string problem;                       // and why not
};

// Reads a write of a Lease: a create or an update in JSON or protobuf, a merge patch, or a forced apply.
LeaseBody read_lease_body(const ApiRequest& request, std::string_view content_type, std::string_view body);

}  // namespace leasekeeper::relay
