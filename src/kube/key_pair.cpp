#include "kube/key_pair.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>

namespace leasekeeper::kube {
namespace {

template <typename T>
auto parse(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  char password[] = "";  // Without one, OpenSSL asks the terminal for it.
  return std::unique_ptr<T, decltype(release)>(read(source.get(), nullptr, nullptr, password), release);
}

}  // namespace

bool is_key_pair(const std::string& certificate, const std::string& key) {
  const auto public_part = parse(certificate, PEM_read_bio_X509, X509_free);
  const auto private_part = parse(key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  const bool fits =
      public_part && private_part && X509_check_private_key(public_part.get(), private_part.get()) == 1;
  ERR_clear_error();  // libcurl reads the same queue
  return fits;
}

}  // namespace leasekeeper::kube
