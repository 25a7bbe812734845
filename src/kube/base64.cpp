#include "kube/base64.h"

#include <yaml-cpp/binary.h>

#include <algorithm>

namespace leasekeeper::kube {

std::string encode_base64(std::string_view bytes) {
  return YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::string decode_base64(const std::string& text) {
  // yaml-cpp 0.7 looks a signed character up in its table.
  if (std::any_of(text.begin(), text.end(), [](unsigned char byte) { return byte > 0x7f; })) return "";
  const auto bytes = YAML::DecodeBase64(text);
  return {bytes.begin(), bytes.end()};
}

}  // namespace leasekeeper::kube
