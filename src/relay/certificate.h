#pragma once

#include <string>
#include <string_view>

#include "kube/http.h"

namespace leasekeeper::relay {

// A new CA, and a serving certificate from it for localhost, kubernetes.default.svc and this IP address. The
// CA's key is thrown away, so a controller that trusts it trusts nothing but the relay.
kube::TlsFiles make_certificate(const std::string& address);

std::string random_token();
std::string sha256(std::string_view text);                    // in hexadecimal
bool is_same_secret(std::string_view a, std::string_view b);  // in constant time; never if they are empty

}  // namespace leasekeeper::relay
