#include "relay/tls.h"

#include <openssl/x509v3.h>

#include <cstring>
#include <utility>
#include <vector>

namespace leasekeeper::relay {
namespace {

// ALPN's form: each name follows its length.
constexpr unsigned char protocols[] = "\x02h2\x08http/1.1";
constexpr unsigned protocols_size = sizeof protocols - 1;

Owned<BIO> source(const std::string& pem) {
  return Owned<BIO>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

std::vector<Owned<X509>> certificates_in(const std::string& pem) {
  std::vector<Owned<X509>> all;
  const auto input = source(pem);
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr))
    all.emplace_back(certificate);
  ERR_clear_error();  // the end of the text
  return all;
}

Owned<SSL_CTX> make_context(const SSL_METHOD* method, const kube::TlsFiles& files) {
  Owned<SSL_CTX> context(SSL_CTX_new(method));
  require(context != nullptr, "cannot set up TLS");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_options(context.get(),
                      SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_read_ahead(context.get(), 1);
  if (files.key.empty()) return context;

  bool is_leaf = true;
  for (const auto& certificate : certificates_in(files.certificate)) {
    require(std::exchange(is_leaf, false) ? SSL_CTX_use_certificate(context.get(), certificate.get()) == 1
                                          : SSL_CTX_add1_chain_cert(context.get(), certificate.get()) == 1,
            "cannot use the certificate");
  }
  char password[] = "";  // Without one, OpenSSL asks the terminal for it.
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(source(files.key).get(), nullptr, nullptr, password));
  require(key && SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1, "cannot use the certificate's key");
  return context;
}

int choose_protocol(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, protocols,
                                           protocols_size, offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

Owned<SSL_CTX> server_context(const kube::TlsFiles& files) {
  auto context = make_context(TLS_server_method(), files);
  SSL_CTX_set_alpn_select_cb(context.get(), choose_protocol, nullptr);
  return context;
}

Owned<SSL_CTX> client_context(const kube::TlsFiles& files, bool verify) {
  auto context = make_context(TLS_client_method(), files);
  SSL_CTX_set_verify(context.get(), verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  X509_STORE* roots = SSL_CTX_get_cert_store(context.get());
  // As in Go and libcurl, a certificate in the bundle is trusted whether it is a root or not.
  X509_STORE_set_flags(roots, X509_V_FLAG_PARTIAL_CHAIN);
  for (const auto& certificate : certificates_in(files.authority))
    X509_STORE_add_cert(roots, certificate.get());
  if (verify && files.authority.empty()) X509_STORE_load_file(roots, "/etc/ssl/certs/ca-certificates.crt");
  ERR_clear_error();
  return context;
}

Owned<SSL> start_server(SSL_CTX& context) {
  Owned<SSL> tls(SSL_new(&context));
  require(tls != nullptr, "cannot set up TLS");
  SSL_set_accept_state(tls.get());
  return tls;
}

Owned<SSL> start_client(SSL_CTX& context, std::string name, bool offer_http2) {
  Owned<SSL> tls(SSL_new(&context));
  require(tls != nullptr, "cannot set up TLS");
  if (name.starts_with('[')) name = name.substr(1, name.size() - 2);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls.get()), name.c_str()) != 1) {
    require(SSL_set1_host(tls.get(), name.c_str()) == 1, "cannot check the server's name");
    SSL_set_tlsext_host_name(tls.get(), name.c_str());
  }
  if (offer_http2) SSL_set_alpn_protos(tls.get(), protocols, protocols_size);
  SSL_set_connect_state(tls.get());
  return tls;
}

bool chose_http2(const SSL& tls) {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(&tls, &name, &size);
  return size == 2 && std::memcmp(name, "h2", size) == 0;
}

}  // namespace leasekeeper::relay
