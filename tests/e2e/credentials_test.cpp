// Each way to reach the API server and prove who we are, and their rotation under a running controller.
#include <fmt/core.h>
#include <sys/socket.h>

#include <thread>

#include "base/text.h"
#include "e2e/commands.h"
#include "kube/base64.h"
#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

// Both arguments are the inside of a flow mapping.
std::string write_kubeconfig(const Site& site, const std::string& cluster, const std::string& user) {
  return write_file(site.directory() + "/kubeconfig",
                    fmt::format("current-context: x\n"
                                "contexts: [{{name: x, context: {{cluster: c, user: u, namespace: {}}}}}]\n"
                                "clusters: [{{name: c, cluster: {{{}}}}}]\n"
                                "users: [{{name: u, user: {{{}}}}}]\n",
                                site.name_space(), cluster, user));
}

std::string trusted(const std::string& url) {
  return fmt::format("server: '{}', certificate-authority: '{}'", url, shared_api().ca_file());
}

std::string inline_certificate(const Certificate& files) {
  return fmt::format("client-certificate-data: {}, client-key-data: {}",
                     kube::encode_base64(contents(files.certificate_file)),
                     kube::encode_base64(contents(files.key_file)));
}

Certificate unrelated_certificate() {
  const auto folder = scratch_directory("unrelated");
  Certificate files{folder + "/other.crt", folder + "/other.key"};
  make_certificate(files, "/CN=other");
  return files;
}

// A plugin that prints the site's file "credential", or hangs while there is none.
std::string plugin(const Site& site) {
  return fmt::format(
      "exec: {{apiVersion: client.authentication.k8s.io/v1, command: sh, "
      "args: [-c, 'echo >>{0}/runs; cat {0}/credential || sleep 100']}}",
      site.directory());
}

void write_credential(const Site& site, const std::string& status) {
  write_file(site.directory() + "/credential",
             R"({"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/v1","status":{)" +
                 status + "}}");
}

struct Visitor {
  Visitor() { create_lease(site, site.lease_name(), "the-holder", 3600); }

  Finished status(const std::string& cluster, const std::string& user,
                  const Environment& variables = {}) const {
    return run({built("leasekeeper"), "status", "--lease", site.lease_name(), "--kubeconfig",
                write_kubeconfig(site, cluster, user)},
               variables);
  }

  Site site{shared_api()};
  std::string direct = trusted(site.api().url());
  std::string token = "token: " + site.token();
};

TEST_CASE_FIXTURE(Visitor, "credentials: every kind in a kubeconfig is accepted") {
  const auto client = site.api().issue_client_certificate(site.user());
  write_file(site.directory() + "/token", site.token() + "\r\n");
  write_credential(site, fmt::format(R"("clientCertificateData":{},"clientKeyData":{})",
                                     json_quote(contents(client.certificate_file)),
                                     json_quote(contents(client.key_file))));
  for (const auto& user : Words{
           token, "tokenFile: token", inline_certificate(client), plugin(site),
           fmt::format("client-certificate: {}, client-key: {}", client.certificate_file, client.key_file)}) {
    check_says(status(direct, user), 0, "the-holder");
  }
  check_says(status(direct, fmt::format("token: {}, as: nobody", site.api().admin_token())), 1,
             "User \"nobody\" cannot get");
  check_says(status(direct, "token: wrong"), 1, "401");
}

TEST_CASE_FIXTURE(Visitor, "credentials: the server's certificate is checked") {
  const auto server = fmt::format("server: '{}'", site.api().url());
  check_says(status(server, token), 1, "cannot trust");
  check_says(status(server + ", certificate-authority: " + unrelated_certificate().certificate_file, token),
             1, "cannot trust");
  check_says(status(server + ", insecure-skip-tls-verify: true", token), 0, "the-holder");
  check_says(status(direct + ", tls-server-name: other.test", token), 1, "cannot trust");
  check_says(status(direct + ", tls-server-name: localhost", token), 0, "the-holder");
}

TEST_CASE_FIXTURE(Visitor, "credentials: the server may have an IPv6 address") {
  const Proxy over_ipv6(site.api().port(), Loopback::v6);
  check_says(status(trusted(over_ipv6.url()), token), 0, "the-holder");
  check_says(status(trusted(over_ipv6.url()) + ", tls-server-name: localhost", token), 0, "the-holder");
}

// An HTTP proxy for one connection, which leads to the API server whatever it asks for.
class Tunnel {
 public:
  ~Tunnel() { ::shutdown(listener_.get(), SHUT_RDWR); }

  std::string url() const { return "http://" + address(port_); }

 private:
  static void copy(const Fd& from, const Fd& to) {
    char buffer[4096];
    for (ssize_t size = 0; (size = ::recv(from.get(), buffer, sizeof buffer, 0)) > 0;) {
      ::send(to.get(), buffer, size, MSG_NOSIGNAL);
    }
    ::shutdown(to.get(), SHUT_RDWR);
  }

  void serve() const {
    const Fd client = accept_from(listener_);
    std::string head;
    for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
      if (::recv(client.get(), &byte, 1, 0) != 1) return;
    }
    const std::string_view reply = "HTTP/1.1 200 OK\r\n\r\n";
    ::send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    const Fd server = connect_to(shared_api().port());
    const std::jthread replies([&] { copy(server, client); });
    copy(client, server);
  }

  int port_ = reserve_port();
  Fd listener_ = listen_on(port_);
  std::jthread thread_{[this] { serve(); }};
};

TEST_CASE_FIXTURE(Visitor, "credentials: proxies are taken as kubectl takes them") {
  // Only the proxy can reach this name.
  const auto hidden = trusted("https://api.invalid") + ", tls-server-name: localhost";
  const auto dead = "http://" + address(reserve_port());
  check_says(status(hidden, token, {{"HTTPS_PROXY", Tunnel().url()}, {"https_proxy", dead}}), 0,
             "the-holder");
  check_says(status(hidden + ", proxy-url: '" + Tunnel().url() + "'", token,
                    {{"HTTPS_PROXY", dead}, {"no_proxy", "*"}}),
             0, "the-holder");
  check_says(status(hidden, token, {{"https_proxy", dead}}), 1, "through the proxy");
  check_says(status(direct, token, {{"https_proxy", dead}, {"ALL_PROXY", dead}}), 0, "the-holder");
}

// One replica with the least rights, whose kubeconfig the test writes.
struct Rotation {
  void start(const std::string& cluster, const std::string& user) {
    write_kubeconfig(site, cluster, user);
    a.start_keeper();
    a.await_run(1);
  }

  // A token that stops working when its pod is deleted.
  std::string revocable_token() {
    site.create_pod("old");
    return site.api()
        .create(
            site.path("serviceaccounts") + "/" + Site::account + "/token",
            R"({"spec":{"boundObjectRef":{"apiVersion":"v1","kind":"Pod","name":"old"}}})")["status"]["token"]
        .text();
  }

  void revoke(const std::string& token) {
    site.api().remove(site.path("pods") + "/old?gracePeriodSeconds=0");
    EVENTUALLY(fetch(site.api().request("GET", site.lease_path(), "", token)).status == 401);
  }

  void check_controller_carries_on() {
    site.await_renewals(4);
    a.await_work();
    CHECK(a.runs().size() == 1);
  }

  ExclusiveSite site{least_rights()};
  Replica a{site, "a", {.flags = {"--kubeconfig", site.directory() + "/kubeconfig"}, .start = false}};
  std::string server = trusted(a.proxy().url());
};

TEST_CASE_FIXTURE(Rotation, "rotation: a new token is used before the old one is revoked") {
  const auto old_token = revocable_token();
  write_file(site.directory() + "/token", old_token);
  start(server, "tokenFile: token");
  write_file(site.directory() + "/token", site.token());
  revoke(old_token);
  check_controller_carries_on();
  CHECK_FALSE(contains(a.log(), "(401)"));
}

TEST_CASE_FIXTURE(Rotation, "rotation: a plugin is asked again when its token is refused") {
  const auto old_token = revocable_token();
  write_credential(site, R"("token":)" + json_quote(old_token));
  start(server, plugin(site));
  write_credential(site, R"("token":)" + json_quote(site.token()));
  revoke(old_token);
  check_controller_carries_on();
  CHECK_FALSE(contains(a.log(), old_token));
}

TEST_CASE_FIXTURE(Rotation, "rotation: a plugin that hangs delays no renewal") {
  const auto expiry = format_time(std::chrono::system_clock::now() + 15s);
  write_credential(site, fmt::format(R"("token":"{}","expirationTimestamp":"{}")", site.token(), expiry));
  start(server, plugin(site));
  const auto runs = [&] { return contents(site.directory() + "/runs").size(); };
  remove_tree(site.directory() + "/credential");
  EVENTUALLY(runs() > 1);
  check_controller_carries_on();
}

TEST_CASE_FIXTURE(Rotation, "rotation: a certificate that arrives before its key is not used until then") {
  const auto install = [&](const std::string& name, const std::string& from) {
    write_file(site.directory() + "/" + name, contents(from));
  };
  const auto old_pair = site.api().issue_client_certificate(site.user());
  install("crt", old_pair.certificate_file);
  install("key", old_pair.key_file);
  start(server, "client-certificate: crt, client-key: key");

  // Another user's, so that its use shows.
  const auto new_pair = site.api().issue_client_certificate("stranger");
  install("crt", new_pair.certificate_file);
  check_controller_carries_on();
  CHECK(lines_logged(a, "do not match") == 1);
  install("key", new_pair.key_file);
  EVENTUALLY(contains(a.log(), "User \"stranger\""));
}

TEST_CASE_FIXTURE(Rotation, "rotation: a kubeconfig is rewritten with a new CA and client certificate") {
  start(server, inline_certificate(site.api().issue_client_certificate(site.user())));
  const auto rewrite = [&](const std::string& roots, const std::string& user) {
    write_kubeconfig(site,
                     fmt::format("server: '{}', certificate-authority-data: {}", a.proxy().url(),
                                 kube::encode_base64(roots)),
                     inline_certificate(site.api().issue_client_certificate(user)));
  };
  const auto other_root = contents(unrelated_certificate().certificate_file);
  const auto both_roots = other_root + contents(site.api().ca_file());
  rewrite(both_roots, site.user());
  check_controller_carries_on();

  // That they really are picked up shows only when they are wrong.
  rewrite(other_root, site.user());
  EVENTUALLY(contains(a.log(), "cannot trust"));
  rewrite(both_roots, "stranger");
  EVENTUALLY(contains(a.log(), "User \"stranger\""));
  rewrite(both_roots, site.user());
  check_controller_carries_on();
}

}  // namespace
}  // namespace leasekeeper::support
