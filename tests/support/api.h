#pragma once

#include <string>

#include "support/http.h"
#include "support/http_server.h"

namespace leasekeeper::support {

// An administrator's client for the API server of a ControlPlane, which may be another process's.
class Api {
 public:
  explicit Api(std::string directory);

  const std::string& directory() const { return directory_; }
  int port() const { return port_; }
  std::string url() const;
  const std::string& admin_token() const { return admin_token_; }

  // Self-signed, for 127.0.0.1, ::1 and localhost.
  Certificate serving_certificate() const { return {ca_file(), directory_ + "/serving.key"}; }
  std::string ca_file() const { return directory_ + "/serving.crt"; }
  Certificate client_ca() const { return {directory_ + "/client-ca.crt", directory_ + "/client-ca.key"}; }
  Certificate issue_client_certificate(const std::string& user) const;

  // Sent as the administrator unless a token is given. A PATCH is a merge patch.
  Request request(const std::string& method, const std::string& path, const std::string& body = "",
                  const std::string& token = "") const;

  // These throw unless they succeed, but what is not found reads as an absent value.
  Json get(const std::string& path) const;
  Json create(const std::string& path, const std::string& object) const;
  Json patch(const std::string& path, const std::string& changes) const;
  void remove(const std::string& path) const;

  // Writes a kubeconfig to `path`, and returns the path.
  std::string write_kubeconfig(const std::string& path, const std::string& server, const std::string& token,
                               const std::string& name_space = "default") const;

 private:
  std::string directory_;
  int port_;
  std::string admin_token_;
};

// `subject` is like "/CN=name". Without an issuer it is self-signed, and can sign others.
void make_certificate(const Certificate& files, const std::string& subject, const Certificate& issuer = {});

}  // namespace leasekeeper::support
