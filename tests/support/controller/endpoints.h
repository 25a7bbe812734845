#pragma once

#include "support/controller/orders.h"
#include "support/http_server.h"

namespace leasekeeper::support {

// /healthz, /readyz and /metrics as controller-runtime serves them, or as the orders spoil them.
HttpServer::Handler endpoints(const Orders& orders);

}  // namespace leasekeeper::support
