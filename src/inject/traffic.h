#pragma once

#include "inject/target.h"

namespace leasekeeper::inject {

// Refuses exclusive mode for the backend of a webhook: the API server could then wait on a paused process.
void check_not_webhook(const Target& target);

// In exclusive mode, sees that Services reach only the leader. In always-on mode, spares a lone replica the
// restart after an outage.
void keep_answering(Target& target);

// What shows that it serves traffic from outside, which a pause would stop; empty if nothing does.
std::string sign_of_data_plane(const Node& workload);

}  // namespace leasekeeper::inject
