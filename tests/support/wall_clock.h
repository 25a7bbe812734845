#pragma once

#include "base/loop.h"
#include "base/text.h"

// Logs and Leases tell the time of day, and the record of work tells the time since boot.
namespace leasekeeper::support {

inline WallTime on_the_wall(Time time) { return std::chrono::system_clock::now() + (time - now()); }
inline Time since_boot(WallTime time) { return now() + (time - std::chrono::system_clock::now()); }

}  // namespace leasekeeper::support
