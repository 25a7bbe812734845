#include "kube/kubeconfig.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/string_tools.h"
#include "base/text.h"
#include "kube/base64.h"
#include "kube/proxy.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

constexpr int most_documents = 100;
constexpr long most_brackets = 20'000;
constexpr std::size_t most_merged_mappings = 64;

// A mapping in a kubeconfig. What is absent reads as empty; what has the wrong type is an error with its
// line.
class Section {
 public:
  Section(const YAML::Node& node, std::string file) : node_(node), file_(std::move(file)) {
    if (!node_.IsNull() && !node_.IsMap())
      fail_at(node_, "expected keys and values, as `kubectl config view` prints");
  }

  explicit operator bool() const { return node_.IsMap(); }
  Section operator[](const std::string& key) const { return {find(key), file_}; }
  std::string text(const std::string& key) const { return scalar(find(key), key); }

  bool is_on(const std::string& key) const {
    const auto value = find(key);
    bool on = false;
    if (!value.IsNull() && !YAML::convert<bool>::decode(value, on)) fail(key, "must be true or false");
    return on;
  }

  std::vector<std::string> texts(const std::string& key) const {
    std::vector<std::string> result;
    for (const auto& item : sequence(key)) result.push_back(scalar(item, key));
    return result;
  }

  std::vector<Section> sections(const std::string& key) const {
    std::vector<Section> result;
    for (const auto& item : sequence(key)) result.emplace_back(item, file_);
    return result;
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> result;
    for (const auto& pair : node_) result.push_back(scalar(pair.first, "a key"));
    return result;
  }

  // Relative to the file that names it.
  std::string path(const std::string& key) const {
    return std::filesystem::absolute(file_).parent_path() / text(key);
  }

  std::string place(const std::string& key) const {
    const auto value = find(key);
    return fmt::format("{}: {}", line_of(value.IsNull() ? node_ : value), key);
  }

  [[noreturn]] void fail(const std::string& key, std::string_view problem) const {
    throw std::runtime_error(fmt::format("{} {}", place(key), problem));
  }

 private:
  // Follows merge keys (`<<: *defaults`), which yaml-cpp leaves to its caller.
  YAML::Node find(const std::string& key) const {
    std::vector<YAML::Node> mappings{node_};
    for (std::size_t next = 0; next < std::min(mappings.size(), most_merged_mappings); ++next) {
      const YAML::Node mapping = mappings[next];
      if (!mapping.IsMap()) continue;
      if (const auto value = mapping[key]) return value;
      const auto merged = mapping["<<"];
      if (!merged) continue;
      if (merged.IsMap()) mappings.push_back(merged);
      if (merged.IsSequence()) std::copy(merged.begin(), merged.end(), std::back_inserter(mappings));
    }
    return {};
  }

  YAML::Node sequence(const std::string& key) const {
    const auto value = find(key);
    if (!value.IsNull() && !value.IsSequence()) fail(key, "must be a list: begin each entry with \"- \"");
    return value;
  }

  std::string scalar(const YAML::Node& value, const std::string& key) const {
    if (!value.IsNull() && !value.IsScalar()) fail_at(value, key + " must be text: put it in quotes");
    return value.IsNull() ? "" : value.Scalar();
  }

  std::string line_of(const YAML::Node& node) const {
    return node.Mark().is_null() ? file_ : fmt::format("{}, line {}", file_, node.Mark().line + 1);
  }

  [[noreturn]] void fail_at(const YAML::Node& node, std::string_view problem) const {
    throw std::runtime_error(fmt::format("{}: {}", line_of(node), problem));
  }

  const YAML::Node node_;  // const, because assigning to a node changes the document
  std::string file_;
};

struct IgnoreEvents : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}
};

// yaml-cpp queues every open bracket before it checks the depth, and finds endless empty documents in a
// stray comma. Both would take all the memory there is.
void check_limits(const std::string& text, const std::string& path) {
  if (std::count_if(text.begin(), text.end(), [](char c) { return c == '[' || c == '{'; }) > most_brackets) {
    throw std::runtime_error(
        fmt::format("{} has over {} brackets: is it a kubeconfig?", path, most_brackets));
  }
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  IgnoreEvents sink;
  for (int count = 1; parser.HandleNextDocument(sink); ++count) {
    if (count > most_documents) {
      throw std::runtime_error(fmt::format("{} has a stray comma or over {} documents: is it a kubeconfig?",
                                           path, most_documents));
    }
  }
}

// kubectl reads only one document of a file, too.
Section parse_file(const std::string& text, const std::string& path) {
  try {
    check_limits(text, path);
    for (const auto& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) return {document, path};
    }
    return {YAML::Node(), path};
  } catch (const YAML::Exception& error) {
    throw std::runtime_error(
        fmt::format("{}, line {}: not valid YAML ({}): correct it, or fetch the kubeconfig again", path,
                    error.mark.line + 1, error.msg));
  }
}

class Kubeconfig {
 public:
  Kubeconfig(const std::vector<std::string>& paths, SourceFiles& files)
      : name_(fmt::format("{}", fmt::join(paths, ":"))) {
    for (const auto& path : paths) {
      try {
        if (auto root = parse_file(files.read(path), path)) roots_.push_back(std::move(root));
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

void read_server(const Section& section, Cluster& cluster) {
  cluster.tls.authority = read_pem(section, "certificate-authority", cluster.files);
  cluster.tls_server_name = section.text("tls-server-name");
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
  const auto extra = user["as-user-extra"];
  for (const auto& key : extra.keys()) {
    for (const auto& value : extra.texts(key)) add("as-user-extra", "Extra-" + url_escape(key), value);
  }
  return headers;
}

void read_user(const Section& user, Cluster& cluster) {
  cluster.tls.certificate = read_pem(user, "client-certificate", cluster.files);
  cluster.tls.key = read_pem(user, "client-key", cluster.files);
  if (cluster.tls.certificate.empty() != cluster.tls.key.empty()) {
    user.fail("client-certificate", "and client-key go together: add the one that is missing");
  }

  cluster.headers = impersonation_headers(user);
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
  // As in kubectl, credentials never travel in the clear.
  if (const auto user = chosen.text("user"); !user.empty() && parse_url(cluster.server)->scheme == "https") {
    read_user(config.entry("user", user), cluster);
  }
  return cluster;
}

}  // namespace leasekeeper::kube
