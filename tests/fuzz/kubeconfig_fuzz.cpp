// A kubeconfig is refused with a message that names it, or gives something that is safe to send.
#include <algorithm>
#include <system_error>

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "kube/cluster.h"
#include "kube/url.h"

namespace leasekeeper {
namespace {

// Any regular file that exists. Another path would be taken for a pipe, and only the first input would be
// read.
const std::string path = "/proc/version";
std::string content;

}  // namespace

// In place of base/file.cpp, so that no path in an input reaches a real file.
std::string read_file(const std::string& name, std::size_t /*limit*/) {
  if (name == path) return content;
  if (name.ends_with("/token")) return "token\n";
  if (name.ends_with("/pem")) return "-----BEGIN X-----\n-----END X-----\n";
  throw std::system_error(ENOENT, std::generic_category(), "cannot read " + name);
}

std::string environment(const std::string& /*name*/) { return ""; }

namespace {

// What matters of the cluster, or nothing if it is refused.
std::optional<std::string> load(std::string text) {
  content = std::move(text);
  try {
    const auto cluster = kube::load_cluster({.kubeconfig = path, .service_account = "/fuzz/absent"});
    EXPECT(kube::url_problem(cluster.server + "/version").empty());
    EXPECT(kube::parse_url(cluster.server + "/version")->path.ends_with("/version"));
    // As in client-go, a name to impersonate is no credential.
    const bool has_credentials =
        !cluster.token.empty() || !cluster.tls.key.empty() || cluster.plugin ||
        std::any_of(cluster.headers.begin(), cluster.headers.end(),
                    [](const auto& header) { return !header.starts_with("Impersonate-"); });
    EXPECT(cluster.server.starts_with("https://") || !has_credentials);
    EXPECT(!cluster.plugin || !cluster.plugin->command.front().empty());
    auto sent =
        cluster.server + cluster.token + cluster.tls_server_name + cluster.proxy + cluster.namespace_name;
    for (const auto& header : cluster.headers) sent += header;
    EXPECT(printable(sent) == sent);
    return sent + cluster.tls.authority + cluster.tls.key;
  } catch (const std::runtime_error& error) {
    EXPECT(std::string_view(error.what()).find(path) != std::string_view::npos);
    return std::nullopt;
  }
}

void check(std::string_view input) {
  const std::string text(input);
  const auto cluster = load(text);
  EXPECT(!load("["));
  const auto is_plain = [](char letter) { return letter == '\n' || (letter >= ' ' && letter <= '~'); };
  if (!cluster || !std::all_of(text.begin(), text.end(), is_plain)) return;

  std::string from_windows = "\xef\xbb\xbf";
  for (const char letter : text) from_windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT(load(from_windows) == cluster);
}

}  // namespace
}  // namespace leasekeeper

FUZZ_TARGET(leasekeeper::check)
