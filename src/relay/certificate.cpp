#include "relay/certificate.h"

#include <fmt/format.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>

#include "relay/openssl.h"

namespace leasekeeper::relay {
namespace {

constexpr const char* failure = "cannot make the relay's certificate";
constexpr long day = 24L * 3600;

using Extensions = std::vector<std::pair<int, std::string>>;

struct Identity {
  Owned<EVP_PKEY> key{EVP_EC_gen("P-256")};
  Owned<X509> certificate{X509_new()};
};

// Python 3.13 refuses a certificate that has no key identifiers.
void issue(Identity& subject, const char* name, const Identity& issuer, Extensions extensions) {
  X509* certificate = subject.certificate.get();
  require(subject.key && certificate != nullptr, failure);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                          std::stoull(random_token().substr(0, 15), nullptr, 16));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -day);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3650 * day);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get()));
  X509_set_pubkey(certificate, subject.key.get());

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  extensions.insert(extensions.end(),
                    {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    require(extension && X509_add_ext(certificate, extension.get(), -1) == 1, failure);
  }
  require(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0, failure);
}

std::string as_pem(const auto& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()));
  require(write(memory.get()) == 1, failure);
  char* text = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

}  // namespace

kube::TlsFiles make_certificate(const std::string& address) {
  Identity authority;
  issue(authority, "leasekeeper relay CA", authority,
        {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign"}});
  Identity server;
  issue(server, "leasekeeper relay", authority,
        {{NID_basic_constraints, "critical,CA:FALSE"},
         {NID_key_usage, "critical,digitalSignature"},
         {NID_ext_key_usage, "serverAuth"},
         // kube-rs 0.77 to 0.80 verifies the Service's name, whatever address it dials.
         {NID_subject_alt_name, "DNS:localhost,DNS:kubernetes.default.svc,IP:" + address}});
  return {as_pem([&](BIO* out) { return PEM_write_bio_X509(out, authority.certificate.get()); }),
          as_pem([&](BIO* out) { return PEM_write_bio_X509(out, server.certificate.get()); }),
          as_pem([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, server.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

std::string random_token() {
  std::array<unsigned char, 32> bytes{};
  require(RAND_bytes(bytes.data(), bytes.size()) == 1, "cannot make a random token");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string sha256(std::string_view text) {
  std::array<unsigned char, 32> digest{};
  require(EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1,
          "cannot hash a token");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool is_same_secret(std::string_view a, std::string_view b) {
  return !a.empty() && a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace leasekeeper::relay
