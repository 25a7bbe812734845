#include <doctest/doctest.h>

#include "kube/base64.h"
#include "kube/cluster.h"
#include "kube/fixtures.h"
#include "support/files.h"

namespace leasekeeper::kube {
namespace {

using support::contains;

const std::string server = "server: 'https://127.0.0.1:6443'";

std::string pem(const std::string& body) { return "-----BEGIN X-----\n" + body + "\n-----END X-----\n"; }

struct Files : Sandbox {
  ClusterChoice choice{.service_account = folder() + "/account"};

  Cluster load(const std::string& text) {
    choice.kubeconfig = write("config", text);
    return load_cluster(choice);
  }

  std::string refusal(const std::string& text) {
    try {
      load(text);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  void enter_pod(const std::string& host) {
    set("KUBERNETES_SERVICE_HOST", host);
    set("KUBERNETES_SERVICE_PORT", "443");
    write("account/token", "pod-token\n");
    write("account/ca.crt", pem("pod"));
    write("account/namespace", "pods");
  }
};

TEST_CASE_FIXTURE(Files, "kubeconfig: certificates are read inline, or from beside the file") {
  write("pki/ca.crt", pem("ca"));
  write("token", "\xef\xbb\xbf from-file\r\n");
  const auto cluster = load(kubeconfig_with(
      server + ", certificate-authority: pki/ca.crt, tls-server-name: api",
      "token: inline, tokenFile: token, client-certificate-data: " + encode_base64(pem("cert")) +
          ", client-key-data: " + encode_base64(pem("key"))));
  CHECK(cluster.tls.authority == pem("ca"));
  CHECK(cluster.tls.certificate == pem("cert"));
  CHECK(cluster.tls.key == pem("key"));
  CHECK(cluster.tls_server_name == "api");
  CHECK(cluster.token == "from-file");
  CHECK(cluster.namespace_name == "apps");
}

TEST_CASE_FIXTURE(Files, "kubeconfig: the ways a file gets saved all read the same") {
  const auto clean = kubeconfig_with(server, "token: '010'");
  std::string crlf;
  std::string utf16 = "\xff\xfe";
  for (const char letter : clean) {
    crlf += letter == '\n' ? "\r\n" : std::string(1, letter);
    utf16 += {letter, '\0'};
  }
  const std::string json =
      R"({"current-context":"x","contexts":[{"name":"x","context":{"cluster":"c","user":"u"}}],
    "clusters":[{"name":"c","cluster":{"server":"https://127.0.0.1:6443/"}}],"users":[{"name":"u","user":{"token":"010"}}]})";
  for (const auto& text :
       {clean, crlf, utf16, json, "\xef\xbb\xbf" + clean, "---\n# note\n---\n" + clean + "---\n",
        "shared: &shared {token: 010}\n" + kubeconfig_with(server, "<<: *shared")}) {
    CAPTURE(text);
    const auto cluster = load(text);
    CHECK(cluster.server == "https://127.0.0.1:6443");
    CHECK(cluster.token == "010");
  }
}

TEST_CASE_FIXTURE(Files, "kubeconfig: in a KUBECONFIG list the first file to define a name wins") {
  write("one/token", "first");
  set("KUBECONFIG", folder() +
                        "/absent::" + write("one/config", "users: [{name: u, user: {tokenFile: token}}]") +
                        ":" + write("two/config", kubeconfig_with(server, "token: second")));
  CHECK(load_cluster(choice).token == "first");
}

TEST_CASE_FIXTURE(Files, "kubeconfig: a server keeps its path, and gets no credentials without TLS") {
  CHECK(load(kubeconfig_with("server: 'https://rancher.test/k8s/c-1/'", "")).server ==
        "https://rancher.test:443/k8s/c-1");
  CHECK(load(kubeconfig_with("server: 'api.test:6443', insecure-skip-tls-verify: true", "")).server ==
        "https://api.test:6443");
  CHECK(load(kubeconfig_with("server: 'http://127.0.0.1:8001'", "token: secret")).token.empty());
  CHECK(
      load(kubeconfig_with("server: 'http://127.0.0.1:8001'", "as: ann, username: u, password: p")).headers ==
      std::vector<std::string>{"Impersonate-User: ann"});
}

TEST_CASE_FIXTURE(Files, "kubeconfig: impersonation and basic authentication become headers") {
  const auto cluster = load(kubeconfig_with(
      server, "as: ann, as-groups: [ops], as-user-extra: {a/b: [c]}, username: u, password: p"));
  CHECK(cluster.headers == std::vector<std::string>{"Impersonate-User: ann", "Impersonate-Group: ops",
                                                    "Impersonate-Extra-a%2Fb: c",
                                                    "Authorization: Basic dTpw"});
}

TEST_CASE_FIXTURE(Files, "kubeconfig: a fault is named with its place, and without the secret") {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"a: b\n\tc: [", "not valid YAML"},
      {"a:\n- b: c\n\td: e", "not tabs"},
      {"a:\u00a0b\nc: d", "no-break space"},
      {"```yaml\na: b\n```", "Markdown fence"},
      {"a: b\rc: d\r", "carriage return alone"},
      {"just text", "line 1: expected keys and values"},
      {"contexts: []", "no current-context"},
      {"current-context: y\ncontexts: [{name: x}]", "has no context \"y\": choose one of x"},
      {"current-context: y\ncontexts: {name: x}", "line 2: contexts must be a list"},
      {kubeconfig_with("", ""), "line 3: server must be a URL"},
      {kubeconfig_with("server: 'ftp://host'", ""), "server must be a URL"},
      {kubeconfig_with(server + ", certificate-authority-data: DATA+OMITTED", ""), "--raw"},
      {kubeconfig_with(server + ", certificate-authority: absent", ""), "must name a readable file"},
      {kubeconfig_with(server + ", insecure-skip-tls-verify: maybe", ""), "true or false"},
      {kubeconfig_with(server + ", proxy-url: 'ftp://u:secret@host'", ""), "proxy-url is no proxy address"},
      {kubeconfig_with(server, R"(token: "secret\r\nX: y")"), "line 4: token must hold a token"},
      {kubeconfig_with(server, R"(as: "ann\nX: y")"), "control character"},
      {kubeconfig_with(server, "client-key-data: " + encode_base64(pem("secret"))), "go together"},
      {kubeconfig_with(server, "auth-provider: {name: gcp}"), "exec plugin"},
      {kubeconfig_with(server, "exec: {command: x, apiVersion: v1alpha1}"), "apiVersion must be"},
      {",", "not valid YAML"},
      {std::string(1'000'000, '['), "nested deeper"},
      {"[" + std::string(1'000'000, ','), "not valid YAML"},
      {std::string(5'000, '['), "nested deeper"},
      {"&self {<<: [*self, *self]}", "names no anchor"},
      {"a: &a " + std::string(1 << 20, 'x') + "\nb: &b [*a, *a, *a, *a]\nc: [*b, *b, *b]",
       "aliases expand past the limit"},
      {kubeconfig_with(server + ", tls-server-name: 'api:443'", ""), "tls-server-name must be a host"},
      {kubeconfig_with(server + R"(, tls-server-name: "a\nb")", ""), "tls-server-name must be a host"},
      {std::string(SourceFiles::size_limit + 1, '#'), "over the limit"},
  };
  for (const auto& fault : faults) {
    const auto message = refusal(fault.first);
    CAPTURE(message);
    CHECK(contains(message, fault.second));
    CHECK(contains(message, choice.kubeconfig));
    CHECK_FALSE(contains(message, "secret"));
  }
}

TEST_CASE_FIXTURE(Files, "kubeconfig: one that is absent or still empty is worth waiting for") {
  CHECK_THROWS_AS(load_cluster(choice), ConfigMissing);
  CHECK_THROWS_AS(load(""), ConfigMissing);
}

TEST_CASE_FIXTURE(Files, "cluster: a pod uses its service account, unless a kubeconfig is named") {
  enter_pod("fd00::1");
  write(".kube/config", kubeconfig_with(server, "token: home"));
  const auto cluster = load_cluster(choice);
  CHECK(cluster.server == "https://[fd00::1]:443");
  CHECK(cluster.token == "pod-token");
  CHECK(cluster.tls.authority == pem("pod"));
  CHECK(cluster.namespace_name == "pods");

  set("POD_NAMESPACE", "from-variable");
  CHECK(load_cluster(choice).namespace_name == "from-variable");
  choice.namespace_name = "chosen";
  CHECK(load_cluster(choice).namespace_name == "chosen");
  choice.context = "x";
  CHECK(load_cluster(choice).token == "home");
}

TEST_CASE_FIXTURE(Files, "cluster: a pod without a token is told how to get one") {
  enter_pod("127.0.0.1");
  support::remove_tree(choice.service_account);
  CHECK_THROWS_WITH(load_cluster(choice), doctest::Contains("automountServiceAccountToken"));
}

}  // namespace
}  // namespace leasekeeper::kube
