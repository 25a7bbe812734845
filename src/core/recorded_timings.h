#pragma once

#include "core/lease.h"
#include "core/settings.h"

namespace leasekeeper {

// The value of annotation::timings.
std::string format_timings(std::int32_t term, const Timings& timings);

// The timings of the keeper that holds the Lease or held it last, if it has recorded them.
std::optional<Timings> recorded_timings(const LeaseRecord& lease);

}  // namespace leasekeeper
