#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace leasekeeper::kube {

// Why the text is no name for a Lease (a DNS subdomain) or a namespace (a DNS label); empty if it is one.
std::string lease_name_problem(std::string_view name);
std::string namespace_problem(std::string_view name);

// Zero if a resourceVersion is no number, as in some aggregated APIs.
std::uint64_t parse_version(std::string_view text);

}  // namespace leasekeeper::kube
