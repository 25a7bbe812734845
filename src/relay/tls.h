#pragma once

#include "kube/http.h"
#include "relay/openssl.h"

// How the relay sets up TLS on each side. These throw std::runtime_error.
namespace leasekeeper::relay {

Owned<SSL_CTX> server_context(const kube::TlsFiles& files);
Owned<SSL_CTX> client_context(const kube::TlsFiles& files, bool verify);  // no authority: the system's roots

Owned<SSL> start_server(SSL_CTX& context);
Owned<SSL> start_client(SSL_CTX& context, std::string name, bool offer_http2);

bool chose_http2(const SSL& tls);

}  // namespace leasekeeper::relay
