#pragma once

#include "inject/target.h"

namespace leasekeeper::inject {

// Exclusive mode takes over the controller's own Lease and turns its election off. Always-on mode leaves both
// to the controller, holds another Lease, and watches the controller's.
void settle_lease(Target& target);
void settle_election(Target& target);

// The Lease timings that the controller had, its restart policy, and a stop timeout that fits the grace
// period.
void carry_over_settings(Target& target);
void carry_over_grace_period(Target& target);

}  // namespace leasekeeper::inject
