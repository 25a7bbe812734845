#include "kube/base64.h"

#include <openssl/evp.h>

#include <memory>

namespace leasekeeper::kube {
namespace {

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string decode_base64(const std::string& text) {
  const std::unique_ptr<EVP_ENCODE_CTX, void (*)(EVP_ENCODE_CTX*)> decoder(EVP_ENCODE_CTX_new(),
                                                                           EVP_ENCODE_CTX_free);
  std::string bytes(text.size() + 3, '\0');
  int size = 0;
  int rest = 0;
  EVP_DecodeInit(decoder.get());
  if (EVP_DecodeUpdate(decoder.get(), bytes_of(bytes), &size, bytes_of(text), static_cast<int>(text.size())) <
          0 ||
      EVP_DecodeFinal(decoder.get(), bytes_of(bytes) + size, &rest) < 0) {
    return "";
  }
  bytes.resize(size + rest);
  return bytes;
}

}  // namespace leasekeeper::kube
