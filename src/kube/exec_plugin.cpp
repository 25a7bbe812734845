#include "kube/exec_plugin.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/child.h"
#include "base/json.h"
#include "kube/base64.h"

namespace leasekeeper::kube {
namespace {

std::string exec_info(const Cluster& cluster) {
  std::string about_cluster;
  if (cluster.plugin->wants_cluster) {
    about_cluster =
        fmt::format(R"(,"cluster":{{"server":{},"tls-server-name":{},"insecure-skip-tls-verify":{},)"
                    R"("certificate-authority-data":"{}","proxy-url":{}}})",
                    json_quote(cluster.server), json_quote(cluster.tls_server_name), !cluster.verify_tls,
                    encode_base64(cluster.tls.authority), json_quote(cluster.proxy));
  }
  return fmt::format(R"({{"kind":"ExecCredential","apiVersion":{},"spec":{{"interactive":false{}}}}})",
                     json_quote(cluster.plugin->api_version), about_cluster);
}

std::vector<std::string> plugin_environment(const Cluster& cluster) {
  auto added = cluster.plugin->variables;
  added["KUBERNETES_EXEC_INFO"] = exec_info(cluster);
  return environment_with(added);
}

// In a group of its own, so that a script's children can be killed with it. Standard error stays ours: that
// is where a plugin says how to log in. posix_spawn, unlike Boost.Process's fork, is safe beside threads.
pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& variables, int output) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, command.front().c_str(), &actions, &attributes,
                                   pointers_to(command).data(), pointers_to(variables).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot be run");
  return pid;
}

}  // namespace

PluginRun::PluginRun(Loop& loop, const Cluster& cluster, std::function<void(Grant)> on_done)
    : plugin_(cluster.plugin.value()), on_done_(std::move(on_done)), timer_(loop, [this] {
        if (!process_watch_) return finish();
        abandon(fmt::format("did not end within {}", format_duration(time_limit)));
      }) {
  try {
    start(loop, cluster);
    timer_.set_after(time_limit);
  } catch (const std::system_error& error) {
    abandon(fmt::format(
        "{}. {}", error.what(),
        plugin_.install_hint.empty() ? "Install it, or correct the kubeconfig" : plugin_.install_hint));
    timer_.set(now());
  }
}

PluginRun::~PluginRun() {
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void PluginRun::start(Loop& loop, const Cluster& cluster) {
  auto ends = make_pipe();
  pipe_ = std::move(ends.read);
  ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);

  pid_ = spawn(plugin_.command, plugin_environment(cluster), ends.write.get());
  process_ = open_process(pid_);
  checked(process_.get(), "cannot be watched");
  pipe_watch_.emplace(loop, pipe_.get()).on_readable([this] { read_output(); });
  process_watch_.emplace(loop, process_.get()).on_readable([this] { finish(); });
}

void PluginRun::read_output() {
  std::array<char, 4096> buffer;
  while (pipe_watch_) {
    const auto count = ::read(pipe_.get(), buffer.data(), buffer.size());
    if (count < 0) return;
    output_.append(buffer.data(), count);
    if (count == 0) pipe_watch_.reset();
    if (output_.size() > output_limit) abandon(fmt::format("printed over {} bytes", output_limit));
  }
}

void PluginRun::abandon(std::string problem) {
  problem_ = std::move(problem);
  pipe_watch_.reset();
  if (pid_ != 0) ::kill(-pid_, SIGKILL);
}

void PluginRun::finish() {
  int status = 0;
  if (process_watch_) {
    if (::waitpid(pid_, &status, WNOHANG) == 0) return;
    pid_ = 0;
    read_output();
    process_watch_.reset();
  }
  if (problem_.empty() && status != 0) {
    problem_ = fmt::format("ended with status {}: run it by hand to see why", exit_status(status));
  }
  auto grant = problem_.empty() ? parse_output() : Grant{.error = problem_};
  if (!grant.error.empty())
    grant.error = fmt::format("the credential plugin {} {}", plugin_.command.front(), grant.error);
  std::exchange(on_done_, nullptr)(std::move(grant));
}

// No message quotes the output, which may hold a credential.
Grant PluginRun::parse_output() const {
  const auto reply = Json::parse(output_);
  if (reply["kind"].text() != "ExecCredential" || reply["apiVersion"].text() != plugin_.api_version) {
    return {.error = fmt::format(
                "printed no ExecCredential of {}: match the kubeconfig's apiVersion to the plugin",
                plugin_.api_version)};
  }
  const auto status = reply["status"];
  Grant grant{.token = status["token"].text(),
              .certificate = status["clientCertificateData"].text(),
              .key = status["clientKeyData"].text(),
              .expiry = parse_time(status["expirationTimestamp"].text())};
  if (grant.certificate.empty() != grant.key.empty() || (grant.token.empty() && grant.key.empty())) {
    return {.error = "gave neither a token nor a certificate with its key: run it by hand to see why"};
  }
  try {
    if (!grant.token.empty()) grant.token = clean_token(grant.token, "printed a status that");
  } catch (const std::runtime_error& error) {
    return {.error = error.what()};
  }
  return grant;
}

}  // namespace leasekeeper::kube
