#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "core/lease.h"

namespace leasekeeper::kube {

inline constexpr const char* not_a_lease =
    "the reply is not a Lease: check that the address is an API server's";

// Nothing if the object is no stored Lease, or a field has the wrong type: that must never read as "free".
std::optional<LeaseRecord> decode_lease(const Json& object);

// Both keep every field of the base that they are not asked to change, its uid and resourceVersion too.
std::string encode_lease(const LeaseWrite& write, const std::string& namespace_name, const std::string& name);
std::string encode_annotated(const LeaseRecord& base, const Annotations& annotations);

}  // namespace leasekeeper::kube
