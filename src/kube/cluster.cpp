#include "kube/cluster.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/string_tools.h"
#include "kube/kubeconfig.h"
#include "kube/names.h"
#include "kube/proxy.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

// Empty for a pipe, and for a file that is not there.
std::string stamp_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Cluster read_service_account(const std::string& directory, const std::string& host, const std::string& port) {
  Cluster cluster{.origin = "the pod's service account", .is_service_account = true};
  cluster.server = fmt::format("https://{}:{}", url_host(host), port);
  if (!parse_url(cluster.server)) {
    throw std::runtime_error(fmt::format(
        "$KUBERNETES_SERVICE_HOST and $KUBERNETES_SERVICE_PORT give {}, which is no URL: correct them",
        cluster.server));
  }
  cluster.token = clean_token(cluster.files.read(directory + "/token"), directory + "/token");
  cluster.tls.authority = cluster.files.read(directory + "/ca.crt");
  if (cluster.tls.authority.empty())
    throw std::runtime_error(directory + "/ca.crt is empty: mount the cluster's CA there");
  return cluster;
}

Cluster find_cluster(const ClusterChoice& choice) {
  if (!choice.kubeconfig.empty()) return read_kubeconfig({choice.kubeconfig}, choice.context);
  if (const auto paths = split(environment("KUBECONFIG"), ':'); !paths.empty()) {
    return read_kubeconfig(paths, choice.context);
  }

  const auto host = environment("KUBERNETES_SERVICE_HOST");
  const auto port = environment("KUBERNETES_SERVICE_PORT");
  const auto in_home = environment("HOME") + "/.kube/config";
  if (!host.empty() && !port.empty() && choice.context.empty()) {
    if (exists(choice.service_account + "/token"))
      return read_service_account(choice.service_account, host, port);
    if (!exists(in_home)) {
      throw ConfigMissing(fmt::format(
          "this pod has no token in {}: set automountServiceAccountToken to true, or give --kubeconfig",
          choice.service_account));
    }
  }
  return read_kubeconfig({in_home}, choice.context);
}

}  // namespace

std::string SourceFiles::read(const std::string& path) {
  const auto& stamp = stamps_[path] = stamp_of(path);  // first, so that a write during the read is a change
  if (!stamp.empty()) return read_file(path, size_limit);

  // A second read of a pipe would find nothing, or wait for ever.
  static std::map<std::string, std::string> pipes;
  if (!pipes.contains(path)) pipes.emplace(path, read_file(path, size_limit));
  return pipes.at(path);
}

bool SourceFiles::changed() {
  bool any = false;
  for (auto& [path, stamp] : stamps_) {
    const auto current = stamp_of(path);
    any |= std::exchange(stamp, current) != current;
  }
  return any;
}

bool SourceFiles::includes(const std::string& path) const {
  const auto stamp = stamp_of(path);
  return std::any_of(stamps_.begin(), stamps_.end(), [&](const auto& file) {
    return file.first == path || (!stamp.empty() && stamp_of(file.first) == stamp);
  });
}

Cluster load_cluster(const ClusterChoice& choice) {
  auto cluster = find_cluster(choice);
  const auto context = cluster.choice.context;
  cluster.choice = choice;
  cluster.choice.context = context;

  const auto url = parse_url(cluster.server).value();
  cluster.server =
      url.scheme + "://" + url.authority() + url.path.substr(0, url.path.find_last_not_of('/') + 1);
  if (cluster.proxy.empty()) cluster.proxy = proxy_from_environment(url);

  auto& name = cluster.namespace_name;
  if (!choice.namespace_name.empty()) name = choice.namespace_name;
  if (name.empty()) name = pod_namespace(choice.service_account);
  if (name.empty()) name = "default";
  if (const auto problem = namespace_problem(name); !problem.empty()) {
    throw std::runtime_error(
        fmt::format("the namespace \"{}\", used with {}: {}", name, cluster.origin, problem));
  }
  return impersonating(std::move(cluster), choice.as_user);
}

Cluster impersonating(Cluster cluster, const std::string& user) {
  if (user.empty()) return cluster;
  cluster.choice.as_user = user;
  std::erase_if(cluster.headers,
                [](const std::string& header) { return header.starts_with("Impersonate-"); });
  cluster.headers.push_back("Impersonate-User: " + user);
  return cluster;
}

std::string pod_namespace(const std::string& service_account) {
  if (auto name = environment("POD_NAMESPACE"); !name.empty()) return name;
  const auto path = service_account + "/namespace";
  return exists(path) ? std::string(trim(read_file(path, SourceFiles::size_limit))) : "";
}

std::string clean_token(std::string_view text, const std::string& source) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  text = trim(text);
  if (text.empty() ||
      std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~'; })) {
    throw std::runtime_error(source + " must hold a token: one line of ASCII text");
  }
  return std::string(text);
}

}  // namespace leasekeeper::kube
