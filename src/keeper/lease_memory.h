#pragma once

#include "core/events.h"

// The LeaseMemory, as a file in the --share directory.
namespace leasekeeper::keeper {

LeaseMemory load_lease_memory(const std::string& share);

// If it cannot be written, none is left: a keeper that knew only some of the kept Leases would let the others
// expire under a running controller, where one that knows none ends the term.
void store_lease_memory(const std::string& share, const LeaseMemory& memory);

}  // namespace leasekeeper::keeper
