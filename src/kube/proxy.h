#pragma once

#include <string>

#include "kube/url.h"

namespace leasekeeper::kube {

// The proxy that a Go program would take to `server` from HTTPS_PROXY, HTTP_PROXY and NO_PROXY; empty for
// none. libcurl reads these differently: it proxies loopback, and knows no ports or IPv6 ranges.
std::string proxy_from_environment(const Url& server);

// A proxy's address as libcurl takes it. Throws std::runtime_error naming `source`, but never the address,
// which may hold a password.
std::string proxy_address(std::string text, const std::string& source);

}  // namespace leasekeeper::kube
