#include "support/api.h"

#include <fmt/core.h>

#include <stdexcept>

#include "support/files.h"
#include "support/process.h"
#include "support/scratch.h"
#include "support/sockets.h"

namespace leasekeeper::support {
namespace {

Json must_fetch(const Request& request) {
  const Response response = fetch(request);
  if (response.ok()) return response.json();
  if (response.status == 404 && request.method == "GET") return {};
  throw std::runtime_error(
      fmt::format("{} {}: {} {}", request.method, request.url, response.status, response.body));
}

}  // namespace

Api::Api(std::string directory)
    : directory_(std::move(directory)),
      port_(std::stoi(contents(directory_ + "/port"))),
      admin_token_(contents(directory_ + "/admin-token")) {}

std::string Api::url() const { return "https://" + address(port_); }

Certificate Api::issue_client_certificate(const std::string& user) const {
  const auto folder = scratch_directory("certificate");
  Certificate files{folder + "/client.crt", folder + "/client.key"};
  make_certificate(files, "/CN=" + user, client_ca());
  return files;
}

Request Api::request(const std::string& method, const std::string& path, const std::string& body,
                     const std::string& token) const {
  return {.method = method,
          .url = url() + path,
          .body = body,
          .headers = {"Authorization: Bearer " + (token.empty() ? admin_token_ : token),
                      method == "PATCH" ? "Content-Type: application/merge-patch+json"
                                        : "Content-Type: application/json"},
          .ca_file = ca_file()};
}

Json Api::get(const std::string& path) const { return must_fetch(request("GET", path)); }

Json Api::create(const std::string& path, const std::string& object) const {
  return must_fetch(request("POST", path, object));
}

Json Api::patch(const std::string& path, const std::string& changes) const {
  return must_fetch(request("PATCH", path, changes));
}

void Api::remove(const std::string& path) const { must_fetch(request("DELETE", path)); }

std::string Api::write_kubeconfig(const std::string& path, const std::string& server,
                                  const std::string& token, const std::string& name_space) const {
  constexpr auto layout = R"(apiVersion: v1
kind: Config
current-context: test
clusters:
- name: test
  cluster: {{server: {}, certificate-authority: {}}}
users:
- name: test
  user: {{token: {}}}
contexts:
- name: test
  context: {{cluster: test, user: test, namespace: {}}}
)";
  return write_file(path, fmt::format(layout, json_quote(server), json_quote(ca_file()), json_quote(token),
                                      json_quote(name_space)));
}

void make_certificate(const Certificate& files, const std::string& subject, const Certificate& issuer) {
  const Words signer = issuer.key_file.empty()
                           ? Words{"-addext", "subjectAltName=IP:127.0.0.1,IP:::1,IP:10.96.0.1,DNS:localhost"}
                           : Words{"-CA", issuer.certificate_file, "-CAkey", issuer.key_file};
  must_run(Words{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                 "-days", "7", "-subj", subject, "-keyout", files.key_file, "-out", files.certificate_file} +
           signer);
}

}  // namespace leasekeeper::support
