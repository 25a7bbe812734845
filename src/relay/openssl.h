#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>
#include <stdexcept>
#include <string>

// Owners for OpenSSL's objects.
namespace leasekeeper::relay {

struct Release {
  void operator()(BIO* object) const { BIO_free(object); }
  void operator()(EVP_PKEY* object) const { EVP_PKEY_free(object); }
  void operator()(SSL* object) const { SSL_free(object); }
  void operator()(SSL_CTX* object) const { SSL_CTX_free(object); }
  void operator()(X509* object) const { X509_free(object); }
  void operator()(X509_EXTENSION* object) const { X509_EXTENSION_free(object); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

// Empties this thread's queue of errors.
inline std::string openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

inline void require(bool succeeded, const std::string& what) {
  if (!succeeded) throw std::runtime_error(what + ": " + openssl_error());
}

}  // namespace leasekeeper::relay
