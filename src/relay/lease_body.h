#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/events.h"
#include "relay/api_request.h"

namespace leasekeeper::relay {

inline constexpr std::size_t largest_lease = 256 << 10;

struct LeaseBody {
  std::string name;  // from the path, or else from the body
  LeaseRequest::Write write;
};

// Reads a write of a Lease. It understands a delete, a create or an update in JSON or protobuf, a merge patch
// and a forced apply. Any other is opaque.
LeaseBody read_lease_body(const ApiRequest& request, std::string_view content_type, std::string_view body);

// The body of a write that was understood, changed as Respond::rebase says.
std::string rebase_lease_body(const ApiRequest& request, std::string_view content_type, std::string_view body,
                              std::uint64_t version);

// What the API server answered to a request that was passed on. The status is 0 if it did not answer.
LeaseResult read_lease_reply(LeaseRequest request, int status, std::string_view content_type,
                             std::string_view body);

// From the reply to a stranger's write that succeeded.
StrangersWrite read_strangers_write(const ApiRequest& request, std::string_view content_type,
                                    std::string_view body, Time sent);

// Whether a User-Agent is that of an elector that exits when it loses: client-go's NewFromKubeconfig,
// controller-runtime's or cert-manager's.
inline bool is_elector(std::string_view user_agent) {
  return user_agent.ends_with("/leader-election") || user_agent.starts_with("cert-manager-leader-election/");
}

}  // namespace leasekeeper::relay
