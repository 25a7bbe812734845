#pragma once

// A reconciler with a real watch, and the flaws of some real ones. It records "handled:NAME" or
// "dropped:NAME" for each ConfigMap. Its orders:
//
//   api=DIRECTORY server=URL namespace=NAME   where to watch
//   elect=LEASE                    keeps an election of its own, and records "leading" and "lost"
//   watch=never-reconnects         goes on with what it knew when its first watch ended
//   watch=not-restarted            stops when it loses its Lease, and is not started on winning it back
//   watch=starts-early             watches before it leads, and drops the events that come meanwhile

#include <functional>

#include "support/controller/orders.h"

namespace leasekeeper::support {

using Note = std::function<void(const std::string& event)>;

// Its threads run until the process exits.
void start_reconciler(const Orders& orders, const Note& note);

}  // namespace leasekeeper::support
