#pragma once

#include <string>

namespace leasekeeper::kube {

// Whether `key` is the private key of the first certificate in `certificate`. Both are PEM.
bool is_key_pair(const std::string& certificate, const std::string& key);

}  // namespace leasekeeper::kube
