#include "kube/kubeconfig.h"

#include <fmt/format.h>

#include <system_error>

#include "base/string_tools.h"
#include "base/text.h"
#include "kube/base64.h"
#include "kube/config_file.h"
#include "kube/proxy.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

constexpr std::size_t longest_name = 512;

class Kubeconfig {
 public:
  Kubeconfig(const std::vector<std::string>& paths, SourceFiles& files)
      : name_(fmt::format("{}", fmt::join(paths, ":"))) {
    for (const auto& path : paths) {
      try {
        if (auto root = parse_config_file(files.read(path), path)) roots_.push_back(std::move(root));
      } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory) throw;
      }
    }
    if (roots_.empty()) {
      throw ConfigMissing(fmt::format(
          "the kubeconfig {} is missing or empty: name one with --kubeconfig or $KUBECONFIG", name_));
    }
  }

  const std::string& name() const { return name_; }

  std::string current_context() const {
    for (const auto& root : roots_) {
      if (auto context = root.text("current-context"); !context.empty()) return context;
    }
    throw std::runtime_error(fmt::format("{} has no current-context: choose one with --context", name_));
  }

  // `kind` is cluster, context or user.
  Section entry(const std::string& kind, const std::string& wanted) const {
    std::vector<std::string> names;
    for (const auto& root : roots_) {
      for (const auto& item : root.sections(kind + "s")) {
        if (names.emplace_back(item.text("name")) == wanted) return item[kind];
      }
    }
    const auto known = fmt::format("{}", fmt::join(names, ", "));
    throw std::runtime_error(
        fmt::format("{} has no {} \"{}\": {}", name_, kind, wanted,
                    names.empty() ? "add one" : "choose one of " + std::string(shorten(known, 500))));
  }

 private:
  std::string name_;
  std::vector<Section> roots_;
};

std::string read_named_file(const Section& section, const std::string& key, SourceFiles& files) {
  try {
    return files.read(section.path(key));
  } catch (const std::system_error& error) {
    section.fail(key, fmt::format("must name a readable file: {}", error.what()));
  }
}

// `key` names a file, and `key`-data holds the same in base64.
std::string read_pem(const Section& section, const std::string& key, SourceFiles& files) {
  const auto data_key = key + "-data";
  const auto data = section.text(data_key);
  if (data.empty() && section.text(key).empty()) return "";

  auto pem = data.empty() ? read_named_file(section, key, files) : decode_base64(data);
  if (pem.find("-----BEGIN ") == std::string::npos || pem.find("-----END ") == std::string::npos) {
    if (data.empty()) section.fail(key, "must name a PEM file");
    section.fail(data_key, "must be a PEM file in base64: `kubectl config view` prints it only with --raw");
  }
  return pem;
}

bool is_host(const std::string& text) {
  const auto url = parse_url("https://" + url_host(text) + "/");
  return url && text.find_first_of("/?#@") == std::string::npos;
}

void read_server(const Section& section, Cluster& cluster) {
  cluster.tls.authority = read_pem(section, "certificate-authority", cluster.files);
  cluster.tls_server_name = section.text("tls-server-name");
  if (!cluster.tls_server_name.empty() && !is_host(cluster.tls_server_name))
    section.fail("tls-server-name", "must be a host name or an address, with no port");
  cluster.verify_tls = !section.is_on("insecure-skip-tls-verify");
  if (!cluster.verify_tls && !cluster.tls.authority.empty()) {
    section.fail("insecure-skip-tls-verify", "contradicts the certificate authority: remove one of them");
  }

  cluster.server = trim(section.text("server"));
  if (cluster.server.find("://") == std::string::npos) {
    const bool secure = !cluster.verify_tls || !cluster.tls.authority.empty();
    cluster.server.insert(0, secure ? "https://" : "http://");
  }
  if (!url_problem(cluster.server).empty()) section.fail("server", "must be a URL such as https://HOST:6443");
  if (const auto proxy = section.text("proxy-url"); !proxy.empty()) {
    cluster.proxy = proxy_address(proxy, section.place("proxy-url"));
  }
}

ExecPlugin read_plugin(const Section& exec) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .command = exec.texts("args"),
                    .install_hint = std::string(trim(exec.text("installHint"))),
                    .wants_cluster = exec.is_on("provideClusterInfo")};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    exec.fail("apiVersion", "must be client.authentication.k8s.io/v1 or v1beta1: fetch the kubeconfig again");
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.fail("interactiveMode",
              "is Always, but leasekeeper gives a plugin no terminal: make it IfAvailable");
  }
  const auto program = exec.text("command");
  if (program.empty()) exec.fail("command", "must name the credential plugin");
  plugin.command.insert(plugin.command.begin(),
                        program.find('/') == std::string::npos ? program : exec.path("command"));
  for (const auto& variable : exec.sections("env"))
    plugin.variables[variable.text("name")] = variable.text("value");
  return plugin;
}

std::vector<std::string> impersonation_headers(const Section& user) {
  std::vector<std::string> headers;
  const auto add = [&](const std::string& key, const std::string& header, const std::string& value) {
    if (printable(value) != value) user.fail(key, "has a control character: remove it");
    if (!value.empty()) headers.push_back(fmt::format("Impersonate-{}: {}", header, value));
  };
  add("as", "User", user.text("as"));
  add("as-uid", "Uid", user.text("as-uid"));
  for (const auto& group : user.texts("as-groups")) add("as-groups", "Group", group);
  for (const auto& [key, values] : user["as-user-extra"].texts_by_key()) {
    if (key.size() > longest_name) user.fail("as-user-extra", "has a key that is too long for a header");
    for (const auto& value : values) add("as-user-extra", "Extra-" + url_escape(key), value);
  }
  return headers;
}

void read_user(const Section& user, Cluster& cluster) {
  cluster.headers = impersonation_headers(user);
  if (parse_url(cluster.server)->scheme != "https")
    return;  // As in kubectl, credentials never travel in the clear.

  cluster.tls.certificate = read_pem(user, "client-certificate", cluster.files);
  cluster.tls.key = read_pem(user, "client-key", cluster.files);
  if (cluster.tls.certificate.empty() != cluster.tls.key.empty()) {
    user.fail("client-certificate", "and client-key go together: add the one that is missing");
  }

  if (!user.text("tokenFile").empty()) {
    cluster.token = clean_token(read_named_file(user, "tokenFile", cluster.files), user.path("tokenFile"));
  } else if (const auto token = user.text("token"); !token.empty()) {
    cluster.token = clean_token(token, user.place("token"));
  } else if (const auto name = user.text("username"); !name.empty()) {
    cluster.headers.push_back("Authorization: Basic " + encode_base64(name + ":" + user.text("password")));
  } else if (!cluster.tls.certificate.empty()) {
    return;  // as in kubectl, a plugin runs only when there are no other credentials
  } else if (const auto exec = user["exec"]) {
    cluster.plugin = read_plugin(exec);
  } else if (user["auth-provider"]) {
    user.fail("auth-provider", "is not supported: use the provider's exec plugin");
  }
}

}  // namespace

Cluster read_kubeconfig(const std::vector<std::string>& paths, const std::string& context) {
  Cluster cluster;
  const Kubeconfig config(paths, cluster.files);
  cluster.choice.context = context.empty() ? config.current_context() : context;
  cluster.origin = fmt::format("context \"{}\" of {}", cluster.choice.context, config.name());

  const auto chosen = config.entry("context", cluster.choice.context);
  cluster.namespace_name = chosen.text("namespace");
  read_server(config.entry("cluster", chosen.text("cluster")), cluster);
  if (const auto user = chosen.text("user"); !user.empty()) read_user(config.entry("user", user), cluster);
  return cluster;
}

}  // namespace leasekeeper::kube
