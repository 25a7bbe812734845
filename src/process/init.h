#pragma once

namespace leasekeeper::process {

// The kernel does not let PID 1 kill itself, so a shim that is PID 1 would have no backstop. This returns in
// a child. The caller stays behind as a minimal init: it passes signals on, reaps, and exits when the child
// does, which ends the container. Call it before any thread is started.
void fork_below_init();

}  // namespace leasekeeper::process
