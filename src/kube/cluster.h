#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "kube/http.h"

namespace leasekeeper::kube {

inline constexpr const char* service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";

// --kubeconfig, --context and --namespace; each may be empty.
struct ClusterChoice {
  std::string kubeconfig;
  std::string context;
  std::string namespace_name;
  std::string as_user;  // whom to impersonate, instead of whom the kubeconfig says
  std::string service_account = service_account_directory;
};

// No kubeconfig is there yet. Always-on mode waits for one.
struct ConfigMissing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A kubeconfig's `exec` entry: a program that prints credentials.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;
  std::string install_hint;
  bool wants_cluster = false;

  bool operator==(const ExecPlugin&) const = default;
};

// Remembers which files were read, to tell when one of them has been replaced or rewritten.
class SourceFiles {
 public:
  static constexpr std::size_t size_limit = 4 << 20;

  std::string read(const std::string& path);  // throws std::system_error
  bool changed();                             // since it was read, or since this last said so
  bool includes(const std::string& path) const;

 private:
  std::map<std::string, std::string> stamps_;
};

// Where the API server is, and how to prove who we are.
struct Cluster {
  std::string server;
  std::string namespace_name;  // the chosen one, else the context's, else the pod's, else "default"
  std::string origin;          // for people: where all this came from
  std::string proxy;           // may hold a password
  bool verify_tls = true;
  std::string tls_server_name;
  TlsFiles tls;
  std::string token;
  std::vector<std::string> headers;  // impersonation and basic authentication
  std::optional<ExecPlugin> plugin;
  bool is_service_account = false;

  ClusterChoice choice;  // loads the same context again, whatever has become the current one
  SourceFiles files;
};

// --kubeconfig, else $KUBECONFIG, else the pod's service account, else ~/.kube/config. Throws ConfigMissing,
// or std::runtime_error naming the file, the cause and the remedy.
Cluster load_cluster(const ClusterChoice& choice);

// The same credentials, acting as `user`. An empty name changes nothing.
Cluster impersonating(Cluster cluster, const std::string& user);

// $POD_NAMESPACE, else the service account's; empty outside a pod.
std::string pod_namespace(const std::string& service_account);

// The token without the white space round it. Throws if it is empty or could not go in a header.
std::string clean_token(std::string_view text, const std::string& source);

}  // namespace leasekeeper::kube
