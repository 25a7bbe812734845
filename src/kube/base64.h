#pragma once

#include <string>
#include <string_view>

namespace leasekeeper::kube {

std::string encode_base64(std::string_view bytes);

// Skips white space. Empty if the text is not base64.
std::string decode_base64(const std::string& text);

}  // namespace leasekeeper::kube
